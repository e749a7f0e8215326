// A subscription with connections of its own, which ends in good order when its reason to exist
// has gone.

#pragma once

#include <functional>
#include <optional>
#include <thread>

#include "client/serve/daemons.h"
#include "client/tracectl/stream_control.h"
#include "tracerd/client/client.h"

namespace tracerd::serve {

class LiveStream {
 public:
  // Another thread polls `cancelled` until this is destroyed. Once that gives true, the stream is
  // stopped, and 5 s later abandoned if it has not ended.
  explicit LiveStream(std::function<bool()> cancelled);
  ~LiveStream();

  // Returns once everything is armed.
  absl::Status Open(const Daemons& daemons, const Hosts& hosts,
                    const client::Subscription& subscription);

  // Requires that Open() has succeeded.
  client::Stream& stream() { return *stream_; }

 private:
  tracectl::StreamControl control_;
  std::optional<client::Stream> stream_;
  std::jthread watcher_;
};

}  // namespace tracerd::serve
