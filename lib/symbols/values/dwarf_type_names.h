// DWARF types as the source spells them.

#pragma once

#include <optional>
#include <string>

#include "lib/symbols/values/die.h"

namespace tracerd::symbols::values {

// "const char *", "struct a[4]" or "int (*)(long)". No entry means void.
std::string SpellType(std::optional<Dwarf_Die> type, die::Language language);

// The length of each dimension of an array, the outermost first; zero where it is not a constant.
std::vector<uint64_t> ArrayBounds(Dwarf_Die array);

}  // namespace tracerd::symbols::values
