// A request to count, checked: which events the kernel counts by itself, and which are streamed.
//
// Probes and breakpoints are streamed within the daemon, so that they follow their files and keep
// to their budget as in any stream. So are tracepoints that a filter or a user has to select.

#pragma once

#include <cstdint>
#include <vector>

#include "daemon/counters/counter_set.h"
#include "daemon/subscriptions/settings.h"

namespace tracerd::subscriptions {

struct CountingPlan {
  std::vector<Event> events;                // all of them, in order
  std::vector<counters::Wanted> in_kernel;  // the index of each is one in `events`
  uint64_t interval_ns = 0;                 // 0 for none
  bool per_cpu = false;
};

// Sets `settings.counting`, and leaves in `settings.events` those that are to be streamed.
absl::Status PlanCounting(const v1::SubscribeRequest& request, Settings& settings);

// Whether the kernel has a counter for it.
inline bool HasCounter(const Event& event) {
  return event.counter != nullptr || (event.tracepoint && event.tracepoint->format.id != 0);
}

// Those that the request selected, whether they are streamed or not.
inline const std::vector<Event>& AllEvents(const Settings& settings) {
  return settings.counting != nullptr ? settings.counting->events : settings.events;
}

}  // namespace tracerd::subscriptions
