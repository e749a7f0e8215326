// Places that name one instruction: an address, an offset in a function, or an SDT marker.

#pragma once

#include <vector>

#include "lib/spec/probe_place.h"
#include "lib/symbols/places/functions.h"
#include "lib/symbols/places/placement.h"

namespace tracerd::symbols {

absl::Status PlaceAtAddress(SiteAdder& adder, uint64_t address);

absl::Status PlaceAtOffset(SiteAdder& adder, const Function& function, uint64_t offset);

bool MarkerMatches(const spec::Place& place, const Marker& marker);

// One placement for all the markers that match if `one_probe`, or else one for each name.
absl::StatusOr<std::vector<Placement>> PlaceMarkers(Program& program, const spec::Place& place,
                                                    bool one_probe);

}  // namespace tracerd::symbols
