// Finds out whether this machine has an event, by opening it.

#pragma once

#include <string>

#include "lib/counters/counter.h"

namespace tracerd::counters {

inline constexpr char kOnlyMachineWide[] = "its PMU counts only for the whole machine";

// Why the machine cannot count it as its attributes say, or "". Nothing is counted.
std::string Try(const Counter& counter);

// What an errno of perf_event_open says of the event. "" if the cause lies elsewhere.
std::string WhyNotSupported(const Counter& counter, int error);

// The refusal of a counter whose `not_supported` is set.
absl::Status NotSupported(const Counter& counter);

}  // namespace tracerd::counters
