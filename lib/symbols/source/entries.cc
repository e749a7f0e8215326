#include "lib/symbols/source/entries.h"

#include <dwarf.h>

#include <algorithm>

#include "lib/base/text.h"

namespace tracerd::symbols {
namespace {

constexpr int kMaxLinks = 16;
constexpr size_t kMaxRanges = 1 << 16;

Dwarf_Die Follow(Dwarf_Die die, unsigned link) {
  Dwarf_Attribute attribute;
  Dwarf_Die next;
  for (int i = 0; i < kMaxLinks && dwarf_attr(&die, link, &attribute) != nullptr; ++i) {
    if (dwarf_formref_die(&attribute, &next) == nullptr) break;
    die = next;
  }
  return die;
}

std::optional<Dwarf_Die> TypeOf(Dwarf_Die die) {
  Dwarf_Attribute attribute;
  Dwarf_Die type;
  if (dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &type) == nullptr) {
    return std::nullopt;
  }
  return type;
}

// In the demangler's order, with each modifier after what it modifies.
std::string SpellType(std::optional<Dwarf_Die> type) {
  std::string modifiers;
  for (int i = 0; type && i < kMaxLinks; ++i, type = TypeOf(*type)) {
    const std::string_view name = StringOf(*type, DW_AT_name);
    if (!name.empty()) return std::string(name) + modifiers;
    const int tag = dwarf_tag(&*type);
    if (tag == DW_TAG_pointer_type) modifiers.insert(0, "*");
    if (tag == DW_TAG_reference_type) modifiers.insert(0, "&");
    if (tag == DW_TAG_rvalue_reference_type) modifiers.insert(0, "&&");
    if (tag == DW_TAG_const_type) modifiers.insert(0, " const");
  }
  return "void" + modifiers;
}

std::string SpellSignature(Dwarf_Die function) {
  std::vector<std::string> types;
  bool constant = false;
  ForEachChild(function, [&](Dwarf_Die child) {
    if (dwarf_tag(&child) == DW_TAG_unspecified_parameters) types.emplace_back("...");
    if (dwarf_tag(&child) != DW_TAG_formal_parameter) return;
    std::string type = SpellType(TypeOf(child));
    if (dwarf_hasattr_integrate(&child, DW_AT_artificial) == 0) {
      types.push_back(std::move(type));
    } else if (types.empty()) {
      constant |= type.find(" const*") != std::string::npos;
    }
  });
  return "(" + Join(types, ", ") + (constant ? ") const" : ")");
}

}  // namespace

uint64_t NumberOf(Dwarf_Die die, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr_integrate(&die, attribute, &found), &value);
  return value;
}

std::string_view StringOf(Dwarf_Die die, unsigned attribute) {
  Dwarf_Attribute found;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&die, attribute, &found));
  return text != nullptr ? text : "";
}

std::string_view LinkageNameOf(Dwarf_Die die) {
  const std::string_view name = StringOf(die, DW_AT_linkage_name);
  return name.empty() ? StringOf(die, DW_AT_MIPS_linkage_name) : name;
}

Dwarf_Die OriginOf(Dwarf_Die die) { return Follow(die, DW_AT_abstract_origin); }

Dwarf_Die UnitOf(Dwarf_Die die) {
  Dwarf_Die unit{};
  dwarf_diecu(&die, &unit, nullptr, nullptr);
  return unit;
}

std::vector<AddressRange> RangesOf(Dwarf_Die die) {
  std::vector<AddressRange> ranges;
  Dwarf_Addr base = 0;
  AddressRange range;
  for (ptrdiff_t at = 0; ranges.size() < kMaxRanges &&
                         (at = dwarf_ranges(&die, at, &base, &range.begin, &range.end)) > 0;) {
    if (range.begin <= range.end) ranges.push_back(range);
  }
  return ranges;
}

std::optional<uint64_t> StartOf(Dwarf_Die die) {
  Dwarf_Addr address = 0;
  if (dwarf_entrypc(&die, &address) == 0) return address;
  if (dwarf_hasattr(&die, DW_AT_ranges) == 0) return std::nullopt;
  const std::vector<AddressRange> ranges = RangesOf(die);
  return ranges.empty() ? std::nullopt : std::optional(ranges[0].begin);
}

std::vector<Dwarf_Die> DeclaringScopes(Dwarf_Die function) {
  const Dwarf_Die wanted = Follow(OriginOf(function), DW_AT_specification);
  std::vector<Dwarf_Die> scopes;
  // Entries have no link to their parent, but lie after it and before its next sibling.
  for (Dwarf_Die parent = UnitOf(wanted); scopes.size() < kMaxEntryDepth;) {
    Dwarf_Die holder{};
    if (dwarf_child(&parent, &holder) != 0) break;
    for (Dwarf_Die next{}; dwarf_siblingof(&holder, &next) == 0 && next.addr <= wanted.addr;) {
      holder = next;
    }
    if (holder.addr >= wanted.addr) break;
    scopes.push_back(parent = holder);
  }
  std::ranges::reverse(scopes);
  return scopes;
}

std::string DeclaredName(Dwarf_Die function) {
  std::string name(StringOf(function, DW_AT_name));
  for (Dwarf_Die scope : DeclaringScopes(function)) {
    const std::string_view part = StringOf(scope, DW_AT_name);
    if (!part.empty()) name.insert(0, std::string(part) + "::");
  }
  Dwarf_Die unit = UnitOf(function);
  return dwarf_srclang(&unit) == DW_LANG_Rust ? name : name + SpellSignature(OriginOf(function));
}

}  // namespace tracerd::symbols
