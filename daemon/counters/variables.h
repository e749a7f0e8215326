// Where a global variable is at run time, for a breakpoint on it.

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "lib/base/status.h"

namespace tracerd::counters {

// A place in a program or library, wherever that is loaded.
struct Variable {
  uint64_t inode = 0;
  uint64_t first_offset = 0;  // in the file, of its first mapping
  uint64_t distance = 0;      // from the start of that mapping
};

// Nothing if the thread has not loaded that file.
std::optional<uint64_t> AddressIn(uint32_t tid, const Variable& variable);

// The same, from the text of /proc/PID/maps.
std::optional<uint64_t> AddressInMaps(std::string_view maps, const Variable& variable);

// Of a symbol of the running kernel or its modules.
absl::StatusOr<uint64_t> KernelAddressOf(std::string_view name);

}  // namespace tracerd::counters
