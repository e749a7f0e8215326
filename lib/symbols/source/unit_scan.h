// A quick pass over .debug_info that finds which units define which functions.
//
// libdw takes several times as long to step over the same entries, nearly all of which are types.

#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "lib/symbols/files/elf_file.h"

namespace tracerd::symbols {

// `unit` is the offset of the unit's own entry.
using NameVisitor = std::function<void(std::string_view name, bool of_unit, uint32_t unit)>;

// Visits the name of each unit, and of each function that it defines or inlines. False unless the
// file is uncompressed, undamaged C and assembly in which no unit refers to another.
bool ScanUnits(const ElfFile& file, const NameVisitor& visit);

}  // namespace tracerd::symbols
