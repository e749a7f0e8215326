// Where a Stream's messages come from: a daemon, or recordings.

#pragma once

#include "absl/status/status.h"
#include "tracerd/v1/stream.pb.h"

namespace tracerd::client::internal {

// Destroying it abandons the stream.
class ResponseReader {
 public:
  virtual ~ResponseReader() = default;
  // Fails at the end too, since a stream's last message is its summary.
  virtual absl::Status Read(v1::SubscribeResponse& response) = 0;
};

}  // namespace tracerd::client::internal
