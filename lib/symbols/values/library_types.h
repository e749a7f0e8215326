// Recognises the strings, slices and vectors of the C++, Rust and Go standard libraries.

#pragma once

#include "lib/symbols/values/die.h"
#include "lib/symbols/values/type.h"

namespace tracerd::symbols::values {

// Sets `type.sequence` and `type.target` if the struct that `entry` describes is one of them. Its
// members are loaded, unless it is incomplete. `first_parameter` gives its first template argument.
void RecognizeLibraryType(Type& type, Dwarf_Die entry, die::Language language,
                          const std::function<TypePtr()>& first_parameter);

}  // namespace tracerd::symbols::values
