// The PMUs that the kernel describes in sysfs, and events of the form pmu/term=value,.../.
//
// Each `folder` is kPmuFolder, or one that is laid out like it.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/counters/counter.h"

namespace tracerd::counters {

// Decimal, or hexadecimal after "0x".
std::optional<uint64_t> ParseNumber(std::string_view text);

// An event of a PMU that the machine lacks is no error, and is not supported.
absl::StatusOr<Counter> ParsePmuEvent(const std::string& folder, std::string_view name);

// Those that the PMUs name themselves, as "pmu/name/".
std::vector<std::string> PmuEventNames(const std::string& folder);

// Says where a hardware event that names no PMU is counted, if that is not the same on all CPUs.
void AssignCores(const std::string& folder, Counter& counter);

}  // namespace tracerd::counters
