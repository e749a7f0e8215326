// Messages, each with at most one descriptor, over the socket between the daemon and a child.

#pragma once

#include <cstdint>

#include "lib/base/fd.h"
#include "lib/base/status.h"
#include "tracerd/internal/worker.pb.h"

namespace tracerd::resolver {

inline constexpr int kChildSocket = 3;  // the descriptor by which a child has its end
inline constexpr uint32_t kMaxMessageBytes = 128 << 20;
inline constexpr uint64_t kNoDeadline = UINT64_MAX;

struct Parcel {
  internal::WorkerMessage message;
  UniqueFd file;
};

// Both fail with kDeadlineExceeded at `deadline_ns` of the monotonic clock, and with kUnavailable
// if the other side has gone or makes no sense.
absl::Status Send(int socket, const Parcel& parcel, uint64_t deadline_ns);
absl::StatusOr<Parcel> Receive(int socket, uint64_t deadline_ns);

internal::Failure ToFailure(const absl::Status& status);

// Whatever the failure holds, the result is an error whose text is UTF-8 of bounded length.
absl::Status FromFailure(const internal::Failure& failure);

Parcel Refusal(const absl::Status& status);

}  // namespace tracerd::resolver
