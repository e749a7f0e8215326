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

// These wrap around on a time that no clock gives, which a file may hold.
inline int64_t ToWallNs(const google::protobuf::Timestamp& time) {
  return static_cast<int64_t>(time.seconds() * kNsPerSecond + time.nanos());
}
inline int64_t ToWallNs(uint64_t mono_ns, int64_t wall_offset_ns) {
  return static_cast<int64_t>(mono_ns + wall_offset_ns);
}

}  // namespace tracerd::event
