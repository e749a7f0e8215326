// Variables that belong to no function, from DWARF or from the symbol tables.

#pragma once

#include <optional>
#include <string>

#include "lib/symbols/values/frame.h"
#include "lib/symbols/values/location.h"

namespace tracerd::symbols::values {

// The global or file-level static that `name` means at the frame's site.
std::optional<Object> FindGlobal(const Frame& frame, die::Language language,
                                 const std::string& name);

// Where the running program keeps the variable with this name in the symbol tables.
std::optional<Term> AddressOfSymbol(const Frame& frame, const std::string& name);

}  // namespace tracerd::symbols::values
