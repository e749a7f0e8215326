// What can be probed in a file: its functions, their lines, and the variables at a place.

#pragma once

#include <string_view>

#include "lib/spec/probe_place.h"
#include "lib/symbols/resolve/catalog.h"
#include "lib/symbols/source/source_text.h"
#include "tracerd/v1/source.pb.h"

namespace tracerd::symbols {

inline constexpr size_t kMaxListedLines = 100'000;

// A glob that begins with '%' lists SDT markers instead.
absl::StatusOr<v1::ListFunctionsResponse> ListFunctions(Program& program, std::string_view glob);

absl::StatusOr<v1::ListLinesResponse> ListLines(Program& program, SourceFinder& sources,
                                                const spec::LineRange& range);

absl::StatusOr<v1::ListVariablesResponse> ListVariables(Catalog& catalog, Program& program,
                                                        SourceFinder& sources,
                                                        const spec::Place& place, bool no_inlines);

}  // namespace tracerd::symbols
