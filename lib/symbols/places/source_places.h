// Places that name source lines, by their number or by their text.

#pragma once

#include "lib/spec/probe_place.h"
#include "lib/symbols/places/functions.h"
#include "lib/symbols/places/placement.h"
#include "lib/symbols/source/source_text.h"

namespace tracerd::symbols {

// `FUNC:LINE` and `FUNC;PATTERN`.
absl::Status PlaceInFunction(SiteAdder& adder, SourceFinder& sources, const spec::Place& place,
                             const Function& function);

// `SRC:LINE` and `SRC;PATTERN`.
absl::Status PlaceInSource(SiteAdder& adder, SourceFinder& sources, const spec::Place& place,
                           bool no_inlines);

// Says that no code comes from such a file, and suggests near ones.
absl::Status UnknownSource(Program& program, std::string_view source);

}  // namespace tracerd::symbols
