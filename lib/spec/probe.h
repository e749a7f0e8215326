// Probe specs, as perf-probe(1) writes them: from text to syntax trees and back.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/base/status.h"
#include "lib/spec/argument.h"
#include "lib/spec/probe_place.h"

namespace tracerd::spec {

inline constexpr size_t kMaxSpecBytes = 16384;
inline constexpr size_t kMaxNameBytes = 63;  // of a group, and of the name within it

struct Probe {
  std::string name;  // "NAME", "GROUP:NAME", or empty unless the spec gave one
  Place place;
  std::vector<Argument> arguments;

  bool operator==(const Probe&) const = default;
};

// `[[GROUP:]NAME=]PLACE [ARGUMENT]...`, or the older `p:NAME,PLACE,ARGUMENT...` and `r:NAME,...`.
// An error shows the spec with a caret.
absl::StatusOr<Probe> ParseProbe(std::string_view text);

// The standard spelling, which parses to the same tree.
std::string Spell(const Probe& probe);

// The name of an unnamed probe at `place`, which was found to lie in `function`.
std::string DefaultName(const Place& place, std::string_view function);

}  // namespace tracerd::spec
