// Small questions about DWARF entries that libdw does not answer directly.

#pragma once

#include <elfutils/libdw.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/symbols/files/runtime_tables.h"

namespace tracerd::symbols {

// Deeper entries are not visited, which bounds recursion on damaged data.
inline constexpr int kMaxEntryDepth = 512;

template <typename Visit>
void ForEachChild(Dwarf_Die parent, Visit visit) {
  Dwarf_Die child;
  if (dwarf_child(&parent, &child) != 0) return;
  do {
    visit(child);
  } while (dwarf_siblingof(&child, &child) == 0);
}

// Each also looks in the entries that `die` completes, and gives zero or "" if there is no value.
uint64_t NumberOf(Dwarf_Die die, unsigned attribute);
std::string_view StringOf(Dwarf_Die die, unsigned attribute);

std::string_view LinkageNameOf(Dwarf_Die die);

// The abstract entry of which `die` is a copy, or `die` itself.
Dwarf_Die OriginOf(Dwarf_Die die);

Dwarf_Die UnitOf(Dwarf_Die die);

// In the order of the debug data, in which a function's first range holds its entry.
std::vector<AddressRange> RangesOf(Dwarf_Die die);

// Where a function or an inlined copy begins, if it has code.
std::optional<uint64_t> StartOf(Dwarf_Die die);

// The namespaces, types and functions around a function's declaration, innermost first.
std::vector<Dwarf_Die> DeclaringScopes(Dwarf_Die function);

// "net::Conn::send(size_t) const", with the types as the source spells them.
std::string DeclaredName(Dwarf_Die function);

}  // namespace tracerd::symbols
