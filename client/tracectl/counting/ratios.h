// The figures that make a count mean something, such as instructions per cycle.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tracerd/client/counts.h"

namespace tracerd::tracectl {

// Count::total or Count::interval.
using Span = client::Reading client::Count::*;

struct Ratio {
  std::string_view key;  // in JSON
  double value = 0;
  std::string text;  // such as "1.52 instructions per cycle"
};

// One for each count. It sets a count against another of the same CPU and modifiers, of its own
// group if possible, or else against `elapsed_ns`.
std::vector<std::optional<Ratio>> RatiosOf(const std::vector<client::Count>& counts, Span span,
                                           uint64_t elapsed_ns);

}  // namespace tracerd::tracectl
