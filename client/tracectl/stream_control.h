// The state that the thread which reads a stream shares with the Watcher, which may end it.

#pragma once

#include <mutex>
#include <thread>
#include <vector>

#include "tracerd/client/client.h"

namespace tracerd::tracectl {

// Safe to use from any thread. A request may come before the client or the stream exists.
class StreamControl {
 public:
  // For the reading thread.
  void SetClients(const std::vector<client::Client>& clients);
  // It must last until Finish() has returned.
  void SetStream(const client::Stream& stream);
  // Closes the connections and lets go of them. Later requests are only remembered.
  void Finish();

  // Ends the stream in good order, so that its last events and its summary arrive. Before there is
  // a stream, it gives up the call that waits for one.
  void Stop();
  // Ends it at once.
  void Abandon();

  bool stopped() const;
  bool abandoned() const;

 private:
  mutable std::mutex mutex_;
  std::vector<client::Client> clients_;
  const client::Stream* stream_ = nullptr;
  bool stopped_ = false;
  bool abandoned_ = false;
  std::jthread canceller_;  // its call waits for as long as the daemon is stopped
};

}  // namespace tracerd::tracectl
