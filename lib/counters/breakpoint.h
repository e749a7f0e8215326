// Hardware breakpoints: mem:ADDRESS-or-VARIABLE[+OFFSET][/LENGTH][:rw|w|x].

#pragma once

#include <string_view>

#include "lib/counters/counter.h"

namespace tracerd::counters {

inline bool IsBreakpoint(std::string_view name) {
  return name.starts_with("mem:") && !name.starts_with("mem::");
}

absl::StatusOr<Counter> ParseBreakpoint(std::string_view name);

// Gives the breakpoint its length if it has none, and checks that the hardware can watch it.
// `size` is its variable's, or 0 if that is not known. Only the low bits of `address` matter.
absl::Status SettleBreakpoint(uint64_t address, uint64_t size, Counter& counter);

}  // namespace tracerd::counters
