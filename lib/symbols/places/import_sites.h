// `FUNC@plt`: a file's calls of functions in shared libraries.
//
// The sites are on the caller's `call` or its stub, and on the instruction after the call. So calls
// that other files make are not seen and cost nothing, and no return address is touched.

#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "lib/spec/probe_place.h"
#include "lib/symbols/places/placement.h"

namespace tracerd::symbols {

// Of `FUNC@plt/LIBRARY` the library, of `FUNC@plt` "", and of any other place nothing.
std::optional<std::string_view> ImportedFrom(const spec::Place& place);

// One placement for each imported function that matches and whose symbol is `wanted`, or one for
// them all.
absl::StatusOr<std::vector<Placement>> PlaceImports(
    Program& program, const spec::Place& place, bool one_probe,
    const std::function<bool(std::string_view symbol)>& wanted);

}  // namespace tracerd::symbols
