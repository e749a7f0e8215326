// The sites at which a function's calls end, chosen so that the traced program cannot be harmed.

#pragma once

#include <span>

#include "lib/symbols/places/functions.h"
#include "lib/symbols/places/placement.h"

namespace tracerd::symbols {

struct ReturnOptions {
  bool entries = false;     // the probe needs to know when and how each call began
  bool uretprobes = false;  // one may be used where that is safe
};

void PlaceReturns(SiteAdder& adder, std::span<const CodeCopy> copies, const ReturnOptions& options);

}  // namespace tracerd::symbols
