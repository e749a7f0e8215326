// What a verb does with a stream, whether that is live or played from recordings.
//
// Several hosts come as one stream. Task::host tells their processes apart, and no two of their
// schemas share an id.

#pragma once

#include "absl/status/status.h"
#include "tracerd/client/stream.h"

namespace tracerd::tracectl {

class StreamConsumer {
 public:
  virtual ~StreamConsumer() = default;
  // Everything is armed, and a command has not started yet.
  virtual absl::Status Begin(client::Stream& stream) = 0;
  // A Summary is the last.
  virtual absl::Status Take(const client::Message& message) = 0;
};

}  // namespace tracerd::tracectl
