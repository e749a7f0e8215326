// From the place of a spec to the sites of its probes.

#pragma once

#include <functional>
#include <vector>

#include "lib/spec/probe_place.h"
#include "lib/symbols/places/functions.h"
#include "lib/symbols/places/placement.h"
#include "lib/symbols/places/return_sites.h"
#include "lib/symbols/source/source_text.h"

namespace tracerd::symbols {

inline constexpr size_t kMaxProbesOfGlob = 10'000;

struct LocateOptions {
  bool no_inlines = false;
  bool one_probe = false;  // the spec gave a name, which all that a glob matches then shares
  bool reads_memory = false;
  std::function<ReturnOptions(const Function&)> returns;
};

// One placement, or one for each function or marker that a glob matched. Each has sites.
absl::StatusOr<std::vector<Placement>> Locate(Program& program, SourceFinder& sources,
                                              const spec::Place& place,
                                              const LocateOptions& options);

// The address that a spec gives in place of a function's name, as in `0x1139`.
std::optional<uint64_t> ParseAddress(std::string_view function);

}  // namespace tracerd::symbols
