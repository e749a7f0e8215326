#include "daemon/access/audit.h"

#include <fcntl.h>
#include <google/protobuf/util/json_util.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include "lib/base/text.h"
#include "lib/event/timestamp.h"

namespace tracerd::access {
namespace {

constexpr uint32_t kVersion = 1;
constexpr size_t kFileBytes = size_t{16} << 20;
constexpr size_t kOlderFiles = 7;
constexpr uint64_t kPeriodNs = 60 * kNsPerSecond;
constexpr uint32_t kLinesInPeriod = 100;

std::shared_ptr<spdlog::logger> OpenLog(const std::string& path) {
  spdlog::file_event_handlers handlers;
  handlers.after_open = [](const std::string& /*name*/, std::FILE* file) {
    fchmod(fileno(file), 0600);
    fcntl(fileno(file), F_SETFD, FD_CLOEXEC);
  };
  try {
    auto log = std::make_shared<spdlog::logger>(
        "audit", std::make_shared<spdlog::sinks::rotating_file_sink_mt>(
                     path, kFileBytes, kOlderFiles, false, handlers));
    log->set_pattern("%v");
    log->flush_on(spdlog::level::info);
    return log;
  } catch (const spdlog::spdlog_ex& error) {
    spdlog::error("the audit log goes to this log instead: {}", Printable(error.what()));
    return spdlog::default_logger();
  }
}

}  // namespace

Audit::Audit(const std::string& folder) {
  if (folder.empty()) return;
  file_ = OpenLog(folder + "/audit.log");
  overflow_ = OpenLog(folder + "/audit-overflow.log");
}

bool Audit::IsWithinShare(internal::AuditRecord& record) {
  if (record.identity() == "user:root") return true;
  const uint64_t now_ns = MonotonicNs();
  const std::scoped_lock lock(mutex_);
  std::erase_if(shares_, [&](const auto& one) {
    return now_ns - one.second.since_ns > kPeriodNs && one.second.omitted == 0;
  });
  Share& share = shares_[record.identity()];
  if (share.written == 0 || now_ns - share.since_ns > kPeriodNs) {
    record.set_omitted(share.omitted);
    share = {.since_ns = now_ns};
  }
  ++(share.written < kLinesInPeriod ? share.written : share.omitted);
  return share.omitted == 0;
}

void Audit::Write(internal::AuditRecord record) {
  if (file_ == nullptr) return;
  spdlog::logger& log = IsWithinShare(record) ? *file_ : *overflow_;
  record.set_version(kVersion);
  *record.mutable_time() = event::ToTimestamp(WallNs());
  std::string line;
  if (google::protobuf::util::MessageToJsonString(record, &line).ok()) log.info("{}", line);
}

}  // namespace tracerd::access
