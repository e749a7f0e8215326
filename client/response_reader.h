// Where a Stream's messages come from: a daemon, or recordings.

#pragma once

#include "lib/base/status.h"
#include "tracerd/v1/stream.pb.h"

namespace tracerd::client::internal {

// Events that a daemon has yet to send may be this much older than its heartbeat.
inline constexpr int64_t kHeartbeatLeadNs = 500'000'000;

inline absl::Status CheckReady(const v1::SubscribeResponse& first) {
  if (first.has_ready()) return absl::OkStatus();
  return Error(absl::StatusCode::kInternal, "RPC_FAILED",
               "tracerd began a stream without saying that it is ready");
}

// Destroying it abandons the stream.
class ResponseReader {
 public:
  virtual ~ResponseReader() = default;
  // Fails at the end too, since a stream's last message is its summary.
  virtual absl::Status Read(v1::SubscribeResponse& response) = 0;
  // From any thread, makes a Read() that waits for a daemon fail.
  virtual void Cancel() {}
};

}  // namespace tracerd::client::internal
