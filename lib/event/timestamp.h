// Wall-clock time on the wire.

#pragma once

#include <google/protobuf/timestamp.pb.h>

#include <cstdint>

#include "lib/base/clock.h"

namespace tracerd::event {

inline google::protobuf::Timestamp ToTimestamp(int64_t wall_ns) {
  constexpr auto kSecond = static_cast<int64_t>(kNsPerSecond);
  google::protobuf::Timestamp time;
  time.set_seconds(wall_ns / kSecond);
  time.set_nanos(static_cast<int32_t>(wall_ns % kSecond));
  return time;
}

}  // namespace tracerd::event
