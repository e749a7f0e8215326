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
constexpr uint32_t kRefusalsInPeriod = 100;

}  // namespace

Audit::Audit(const std::string& path) {
  if (path.empty()) return;
  spdlog::file_event_handlers handlers;
  handlers.after_open = [](const std::string& /*name*/, std::FILE* file) {
    fchmod(fileno(file), 0600);
    fcntl(fileno(file), F_SETFD, FD_CLOEXEC);
  };
  try {
    file_ = std::make_shared<spdlog::logger>("audit",
                                             std::make_shared<spdlog::sinks::rotating_file_sink_mt>(
                                                 path, kFileBytes, kOlderFiles, false, handlers));
    file_->set_pattern("%v");
    file_->flush_on(spdlog::level::info);
  } catch (const spdlog::spdlog_ex& error) {
    spdlog::error("the audit log goes to this log instead: {}", Printable(error.what()));
    file_ = spdlog::default_logger();
  }
}

bool Audit::IsWorthWriting(internal::AuditRecord& record) {
  if (record.result() != "refused" && record.result() != "failed") return true;
  const uint64_t now_ns = MonotonicNs();
  const std::scoped_lock lock(mutex_);
  std::erase_if(refusals_, [&](const auto& one) {
    return now_ns - one.second.since_ns > kPeriodNs && one.second.omitted == 0;
  });
  Refusals& refusals = refusals_[record.identity()];
  if (refusals.written == 0 || now_ns - refusals.since_ns > kPeriodNs) {
    record.set_omitted(refusals.omitted);
    refusals = {.since_ns = now_ns};
  }
  ++(refusals.written < kRefusalsInPeriod ? refusals.written : refusals.omitted);
  return refusals.omitted == 0;
}

void Audit::Write(internal::AuditRecord record) {
  if (file_ == nullptr || !IsWorthWriting(record)) return;
  record.set_version(kVersion);
  *record.mutable_time() = event::ToTimestamp(WallNs());
  std::string line;
  if (google::protobuf::util::MessageToJsonString(record, &line).ok()) file_->info("{}", line);
}

}  // namespace tracerd::access
