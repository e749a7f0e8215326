// Runs functions one after another on a thread of its own, which is there only while it has work.
//
// Nobody has to join that thread, so an errand that hangs in a file system holds up only those
// behind it.

#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace tracerd::stacks {

// Thread-safe. What has been posted is still run after this is destroyed.
class Errands {
 public:
  explicit Errands(const char* thread_name);

  // Returns false, and drops it, if too many are waiting or no thread can be started.
  bool Post(std::function<void()> errand);

  void WaitUntilIdle(std::chrono::milliseconds patience);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace tracerd::stacks
