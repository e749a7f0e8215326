// Durations from requests and files, which can hold any number.

#pragma once

#include <google/protobuf/duration.pb.h>

#include <string>

#include "lib/base/clock.h"
#include "lib/base/status.h"

namespace tracerd::state {

inline constexpr int64_t kCenturySeconds = int64_t{100} * 366 * 24 * 3600;

// `what` names the duration in the error.
inline absl::StatusOr<uint64_t> ReadNs(const google::protobuf::Duration& duration,
                                       const std::string& what) {
  if (duration.seconds() < 0 || duration.nanos() < 0 || duration.seconds() > kCenturySeconds) {
    return InvalidArgument("BAD_REQUEST", what + " must be from 0 to 100 years");
  }
  return duration.seconds() * kNsPerSecond + duration.nanos();
}

inline google::protobuf::Duration ToDuration(uint64_t ns) {
  google::protobuf::Duration duration;
  duration.set_seconds(static_cast<int64_t>(ns / kNsPerSecond));
  duration.set_nanos(static_cast<int32_t>(ns % kNsPerSecond));
  return duration;
}

}  // namespace tracerd::state
