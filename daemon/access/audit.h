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
  // With no folder it keeps nothing.
  explicit Audit(const std::string& folder);

  // Fills in the version and the time.
  void Write(internal::AuditRecord record);

 private:
  // So that nobody can push the past out of the log by calling without end.
  struct Share {
    uint64_t since_ns = 0;
    uint32_t written = 0;
    uint32_t omitted = 0;
  };

  bool IsWithinShare(internal::AuditRecord& record);

  std::shared_ptr<spdlog::logger> file_;
  std::shared_ptr<spdlog::logger> overflow_;
  std::mutex mutex_;
  std::map<std::string, Share> shares_;
};

}  // namespace tracerd::access
