// The hardware, cache and software events that the kernel names the same on every machine.

#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "lib/counters/counter.h"

namespace tracerd::counters {

// Each under its first name.
const std::vector<Counter>& GenericCounters();

// Also knows other names, such as "cpu-cycles" and "cs".
std::optional<Counter> FindGeneric(std::string_view name);

}  // namespace tracerd::counters
