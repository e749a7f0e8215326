// Runs the symbol worker: starts it on demand, serves its requests, times it and ends it when idle.

#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>

#include "daemon/resolver/broker.h"
#include "daemon/resolver/channel.h"
#include "daemon/resolver/child.h"
#include "daemon/resolver/download.h"

namespace tracerd::resolver {

inline constexpr std::chrono::seconds kWorkerIdleTime{30};

// Thread-safe.
class Supervisor {
 public:
  // `worker` is one that has been started already, or null.
  Supervisor(std::string cache_dir, std::unique_ptr<Child> worker);
  ~Supervisor();

  // The worker's answer to the question in `asked`, not yet checked, or its error.
  absl::StatusOr<Parcel> Ask(const Parcel& asked, Broker& broker);

  std::optional<std::string> Activity() const;
  void Shutdown();

  // That of the last worker which it has started, until that has been ended.
  uint32_t worker_pid() const { return worker_pid_; }

 private:
  absl::StatusOr<Parcel> Converse(const Parcel& asked, Broker& broker);
  absl::StatusOr<Parcel> Download(const Parcel& request);
  absl::Status ExplainLoss(const absl::Status& status, const internal::Question& question);
  absl::StatusOr<std::unique_ptr<Child>> Start(const char* mode,
                                               std::vector<std::string> variables);
  void End(std::unique_ptr<Child>& child);
  void SetActivity(std::optional<std::string> activity);
  void EndWorkerWhenIdle();

  const std::string cache_dir_;
  std::atomic<uint32_t> worker_pid_ = 0;

  std::mutex turn_;  // held for a whole question; guards the members up to `mutex_`
  std::condition_variable idle_changed_;
  std::chrono::steady_clock::time_point idle_until_;
  std::unique_ptr<Child> worker_;
  DownloadCache downloads_;
  std::thread reaper_;
  bool destroyed_ = false;

  mutable std::mutex mutex_;  // guards the rest, and is never held for long
  std::optional<std::string> activity_;
  std::set<int> sockets_;
  bool stopping_ = false;
};

}  // namespace tracerd::resolver
