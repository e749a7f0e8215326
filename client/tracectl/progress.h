// Shows the daemon's long work, such as indexing a kernel, while a call waits for it.

#pragma once

#include <future>
#include <thread>

#include "tracerd/client/client.h"

namespace tracerd::tracectl {

// Keeps one line of standard error up to date while it lives, if that is a terminal.
class Progress {
 public:
  explicit Progress(const client::Client& client);
  // Erases the line.
  ~Progress();

 private:
  std::promise<void> done_;
  std::jthread thread_;
};

}  // namespace tracerd::tracectl
