// Keeps families up to date with their files.
//
// One thread only looks, so that a writer who waits for a probe to be disarmed never waits for
// anything else. Another does the slow work: resolving again, and finding builds that nothing runs.

#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "daemon/kernel/file_alarm.h"
#include "daemon/probes/family.h"

namespace tracerd::probes {

class Follower {
 public:
  using Families = std::vector<std::shared_ptr<Family>>;

  // `mutex` is the registry's lock. `on_change` is called with it held.
  Follower(resolver::Resolver& resolver, kernel::Kernel& kernel, std::mutex& mutex,
           std::function<void()> on_change);
  ~Follower();

  // With the lock. Follows the family for as long as someone else holds it.
  void Track(const std::shared_ptr<Family>& family);

  // Says that some family's `users` has changed.
  void Wake() const { alarm_.Interrupt(); }

  // Without the lock. Brings these families up to date before it returns.
  void Refresh(const Families& families);

 private:
  Families Live();
  void Inspect(const Families& families);
  void Repair(Family& family);
  void Sweep(Family& family);
  void WatchLoop();
  void RepairLoop();

  resolver::Resolver& resolver_;
  kernel::Kernel& kernel_;
  std::mutex repair_mutex_;  // taken before the registry's lock
  std::mutex& mutex_;
  const std::function<void()> on_change_;
  kernel::FileAlarm alarm_;

  std::vector<std::weak_ptr<Family>> families_;
  std::condition_variable work_;
  bool has_work_ = false;
  bool stopping_ = false;

  std::thread watcher_;
  std::thread repairer_;
};

}  // namespace tracerd::probes
