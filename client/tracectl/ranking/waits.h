// The count, total and worst of some waits.

#pragma once

#include <cstdint>
#include <vector>

#include "client/tracectl/ranking/ranking.h"
#include "tracerd/client/event.h"

namespace tracerd::tracectl {

// A moment by both clocks of the traced machine.
struct Instant {
  uint64_t mono_ns = 0;
  client::Time time;

  static Instant Of(const client::Event& event) { return {event.mono_ns(), event.time()}; }

  // Zero if an event came out of order.
  uint64_t NsUntil(Instant later) const {
    return later.mono_ns > mono_ns ? later.mono_ns - mono_ns : 0;
  }
};

struct Waits {
  uint64_t count = 0;
  uint64_t total_ns = 0;
  uint64_t worst_ns = 0;
  Instant worst_began;

  void Add(Instant began, Instant ended) {
    const uint64_t wait_ns = began.NsUntil(ended);
    total_ns += wait_ns;
    if (count++ != 0 && wait_ns <= worst_ns) return;
    worst_ns = wait_ns;
    worst_began = began;
  }

  void Add(const Waits& more) {
    if (count == 0 || more.worst_ns > worst_ns) {
      worst_ns = more.worst_ns;
      worst_began = more.worst_began;
    }
    count += more.count;
    total_ns += more.total_ns;
  }

  uint64_t mean_ns() const { return count == 0 ? 0 : total_ns / count; }
};

// Of a `T` that has `Waits waits`.
template <typename T>
std::vector<Figure<T>> WaitFigures() {
  return {{"total", "total_ns", Measure::kNs, [](const T& one) { return one.waits.total_ns; }},
          {"count", "count", Measure::kCount, [](const T& one) { return one.waits.count; }},
          {"mean", "mean_ns", Measure::kNs, [](const T& one) { return one.waits.mean_ns(); }},
          {"max", "max_ns", Measure::kNs, [](const T& one) { return one.waits.worst_ns; }}};
}

}  // namespace tracerd::tracectl
