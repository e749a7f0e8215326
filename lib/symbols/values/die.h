// Small questions about debugging information entries. Attributes are also looked for in an
// entry's abstract origin and declaration, unless a function says otherwise.

#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tracerd::symbols::values::die {

enum class Language { kC, kCpp, kRust, kGo, kAssembly };

inline int Tag(Dwarf_Die die) { return dwarf_tag(&die); }
inline bool HasOwn(Dwarf_Die die, int name) { return dwarf_hasattr(&die, name) > 0; }

std::optional<Dwarf_Attribute> Attribute(Dwarf_Die die, int name);
std::optional<uint64_t> Number(Dwarf_Die die, int name);
std::optional<Dwarf_Die> Reference(Dwarf_Die die, int name);
std::string_view String(Dwarf_Die die, int name);
bool Flag(Dwarf_Die die, int name);
inline std::string_view Name(Dwarf_Die die) { return String(die, DW_AT_name); }

std::vector<Dwarf_Die> Children(Dwarf_Die die);

// The last of its chain of abstract origins, or itself.
Dwarf_Die Origin(Dwarf_Die die);

Dwarf_Die Unit(Dwarf_Die die);
Language LanguageOf(Dwarf_Die unit);

// "ns::Class::name", without anonymous namespaces. Walks the unit, so it is not for every entry.
std::string QualifiedName(Dwarf_Die die);

bool IsRecord(int tag);
bool IsLocationList(Dwarf_Attribute attribute);

// Where calls arrive at a function, which is not its lowest address if it has a cold part.
std::optional<uint64_t> EntryAddress(Dwarf_Die function);

}  // namespace tracerd::symbols::values::die
