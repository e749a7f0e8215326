// What a counter says, and the estimate that follows where it did not run all the time.

#pragma once

#include <linux/perf_event.h>

#include <algorithm>
#include <cstdint>
#include <optional>

namespace tracerd::counters {

inline constexpr uint64_t kReadFormat =
    PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

// What read() gives with kReadFormat.
struct Reading {
  uint64_t raw = 0;
  uint64_t enabled_ns = 0;
  uint64_t running_ns = 0;

  Reading& operator+=(const Reading& more) {
    raw += more.raw;
    enabled_ns += more.enabled_ns;
    running_ns += more.running_ns;
    return *this;
  }

  Reading Since(const Reading& earlier) const {
    return {raw - earlier.raw, enabled_ns - earlier.enabled_ns, running_ns - earlier.running_ns};
  }

  // Nothing if it should have run, and never did.
  std::optional<uint64_t> Estimate() const {
    if (running_ns >= enabled_ns) return raw;
    if (running_ns == 0) return std::nullopt;
    const __uint128_t scaled = __uint128_t{raw} * enabled_ns / running_ns;
    return static_cast<uint64_t>(std::min<__uint128_t>(scaled, UINT64_MAX));
  }

  bool operator==(const Reading&) const = default;
};

}  // namespace tracerd::counters
