// A thread that notices what should end a stream, while the main thread waits for the daemon.

#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "lib/base/fd.h"

namespace tracerd::tracectl {

class Watcher {
 public:
  // They run on the watcher's thread, and must not block.
  struct Handlers {
    // SIGINT or SIGTERM. One from a terminal has reached the whole foreground job.
    std::function<void(int signal, bool from_terminal)> interrupted;
    std::function<void()> child_changed;
    std::function<void()> output_closed;
  };

  // Takes over those signals for good, and ignores SIGPIPE and SIGXFSZ. Call it before any thread
  // exists.
  static absl::StatusOr<std::unique_ptr<Watcher>> Start(int output_fd, Handlers handlers);

  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  ~Watcher();

 private:
  Watcher(UniqueFd signals, UniqueFd stop, int output_fd, Handlers handlers);
  void Run(int output_fd);
  void TakeSignal();

  const UniqueFd signals_;
  const UniqueFd stop_;
  const Handlers handlers_;
  uint64_t last_interrupt_ns_ = 0;
  std::jthread thread_;
};

// Ends the process as `signal` would have without a Watcher.
[[noreturn]] void DieBy(int signal);

}  // namespace tracerd::tracectl
