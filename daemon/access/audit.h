// The audit log: one line of JSON for each change, subscription and refusal.

#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "lib/base/status.h"
#include "tracerd/internal/state.pb.h"

namespace spdlog {
class logger;
}  // namespace spdlog

namespace tracerd::access {

// Thread-safe.
class Audit {
 public:
  // With an empty path it keeps nothing.
  explicit Audit(const std::string& path);

  // Fills in the version and the time.
  void Write(internal::AuditRecord record);

 private:
  // So that nobody can push the past out of the log by being refused without end.
  struct Refusals {
    uint64_t since_ns = 0;
    uint32_t written = 0;
    uint32_t omitted = 0;
  };

  bool IsWorthWriting(internal::AuditRecord& record);

  std::shared_ptr<spdlog::logger> file_;
  std::mutex mutex_;
  std::map<std::string, Refusals> refusals_;
};

}  // namespace tracerd::access
