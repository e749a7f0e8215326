// Tells the copies of a function that a call enters from those that only continue a call.

#pragma once

#include <optional>
#include <vector>

#include "lib/symbols/places/functions.h"

namespace tracerd::symbols {

// Nothing if the copy is one at which no call begins.
std::optional<CodeCopy> DescribeCopy(Program& program, const DebugCopy& copy);

CodeCopy DescribeCopy(Program& program, const Symbol& symbol);

// Sorts the copies. Removes repeats, and the wrappers that pass a call on to another of them.
void KeepOneCopyOfEachCall(Program& program, std::vector<CodeCopy>& copies);

// The functions among which an IFUNC's resolver chooses.
std::vector<uint64_t> ImplementationsOf(Program& program, uint64_t resolver);

}  // namespace tracerd::symbols
