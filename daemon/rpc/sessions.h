// The sessions that are open or linger, and what they hold of their owners' quotas.

#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "daemon/rpc/session.h"

namespace tracerd::rpc {

// Thread-safe.
class Sessions {
 public:
  using Pointer = std::shared_ptr<Session>;

  Sessions() = default;
  ~Sessions();

  // Adds one that is not started yet, if `admit` agrees. That is given what the owner holds so far,
  // and gives what this one takes.
  absl::Status Reserve(const Pointer& session,
                       const std::function<absl::StatusOr<Usage>(const Usage&)>& admit);

  // Says that it is started.
  void Publish(const Pointer& session, uint64_t private_probes, uint64_t linger_ns);

  // Says that one of its calls has ended. Unless it lingers, it is ended and dropped.
  void Release(const Pointer& session, bool finished);

  // Has it dropped as soon as no call serves it.
  void Dismiss(const Pointer& session);

  Usage UsageOf(const std::string& owner) const;

  // Those that are started. `finished` adds those that have sent their summary and only linger.
  std::vector<Pointer> All(bool finished = false) const;

 private:
  struct Entry {
    Usage usage;
    bool started = false;
    bool finished = false;
    uint64_t linger_ns = 0;
  };

  Usage UsageLocked(const std::string& owner) const;
  void DropExpired();
  void Sweep();

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Pointer, Entry> entries_;
  bool stopping_ = false;
  std::thread sweeper_;  // started for the first that lingers
};

}  // namespace tracerd::rpc
