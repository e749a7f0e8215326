// The two clocks of an event, in nanoseconds.

#pragma once

#include <cstdint>
#include <ctime>

namespace tracerd {

inline constexpr uint64_t kNsPerMs = 1'000'000;
inline constexpr uint64_t kNsPerSecond = 1'000'000'000;

inline uint64_t ReadClockNs(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * kNsPerSecond + now.tv_nsec;
}

inline uint64_t MonotonicNs() { return ReadClockNs(CLOCK_MONOTONIC); }
inline int64_t WallNs() { return static_cast<int64_t>(ReadClockNs(CLOCK_REALTIME)); }

}  // namespace tracerd
