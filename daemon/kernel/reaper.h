// Destroys kernel objects away from threads that must not wait. Closing a trace event's last perf
// event takes the kernel one or more grace periods.

#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>

namespace tracerd::kernel {

// Thread-safe.
class Reaper {
 public:
  Reaper();
  ~Reaper();

  // Drops this reference on the reaper's thread, after those given earlier.
  void Release(std::shared_ptr<const void> object);

  // Waits until everything given so far has been dropped.
  void Wait();

 private:
  void Run();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::shared_ptr<const void>> objects_;
  uint64_t given_ = 0;
  uint64_t dropped_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace tracerd::kernel
