#include "lib/symbols/values/dwarf_search.h"

#include <algorithm>

namespace tracerd::symbols::values {
namespace {

constexpr int kMaxNesting = 32;

bool IsNamedType(int tag) {
  return die::IsRecord(tag) || tag == DW_TAG_enumeration_type || tag == DW_TAG_typedef ||
         tag == DW_TAG_base_type;
}

// Whether `whole` is `name`, perhaps after namespaces or a Go package.
bool EndsWithName(std::string_view whole, std::string_view name) {
  if (!whole.ends_with(name)) return false;
  whole.remove_suffix(name.size());
  return whole.empty() || whole.ends_with("::") || whole.ends_with('.') || whole.ends_with('/');
}

// A leading "::" asks for exactly that name.
bool HasName(Dwarf_Die entry, std::string_view name) {
  const std::string_view own = die::Name(entry);
  if (own.empty()) return false;
  if (EndsWithName(own, name)) return true;
  if (!EndsWithName(name, own)) return false;
  const std::string qualified = die::QualifiedName(entry);
  return name.starts_with("::") ? qualified == name.substr(2) : EndsWithName(qualified, name);
}

bool IsDefinedType(Dwarf_Die entry) {
  return IsNamedType(die::Tag(entry)) && !die::HasOwn(entry, DW_AT_declaration);
}

bool HasValue(Dwarf_Die variable) {
  return die::HasOwn(variable, DW_AT_location) || die::HasOwn(variable, DW_AT_const_value);
}

// Takes "struct ", "union ", "enum " or "class " off a name. Returns the tag that it asks for.
std::optional<int> TakeKeyword(std::string_view& name) {
  constexpr std::pair<std::string_view, int> kKeywords[] = {{"struct ", DW_TAG_structure_type},
                                                            {"class ", DW_TAG_structure_type},
                                                            {"union ", DW_TAG_union_type},
                                                            {"enum ", DW_TAG_enumeration_type}};
  for (const auto& [keyword, tag] : kKeywords) {
    if (!name.starts_with(keyword)) continue;
    name.remove_prefix(keyword.size());
    return tag;
  }
  return std::nullopt;
}

// Higher is better. A variable of an enclosing namespace hides the others, the innermost first.
// With link-time optimisation one unit holds the statics of many source files.
auto Rank(Dwarf_Die variable, std::string_view name, std::optional<Dwarf_Die> function) {
  const std::string qualified = die::QualifiedName(variable);
  const std::string prefix =
      qualified.substr(0, qualified.size() - std::min(name.size(), qualified.size()));
  const bool encloses =
      prefix.empty() || (function && die::QualifiedName(*function).starts_with(prefix));
  const bool same_source =
      function && die::Unit(die::Origin(variable)).addr == die::Unit(die::Origin(*function)).addr;
  const bool visible = same_source || die::Flag(variable, DW_AT_external);
  return std::tuple(encloses, encloses ? prefix.size() : 0, visible, HasValue(variable),
                    same_source);
}

}  // namespace

bool DwarfSearch::Walk(Dwarf_Die parent, const Visitor& visit, std::set<const void*>& imported,
                       int depth) {
  if (depth > kMaxNesting) return false;
  // Only C has nothing of interest inside its structs, and it has very many of them.
  Dwarf_Die unit = die::Unit(parent);
  const bool nested = dwarf_srclang(&unit) < 0 || die::LanguageOf(unit) != die::Language::kC;
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    if (visit(child)) return true;
    std::optional<Dwarf_Die> inner;
    if (tag == DW_TAG_namespace || (nested && die::IsRecord(tag))) inner = child;
    if (tag == DW_TAG_imported_unit) {
      inner = die::Reference(child, DW_AT_import);
      if (inner && !imported.insert(inner->addr).second) continue;
    }
    if (inner && Walk(*inner, visit, imported, depth + 1)) return true;
  }
  return false;
}

bool DwarfSearch::WalkUnit(Dwarf_Die unit, const Visitor& visit) {
  std::set<const void*> imported;
  return Walk(unit, visit, imported);
}

const std::vector<Dwarf_Die>& DwarfSearch::Units() {
  if (dwarf_ == nullptr || !units_.empty()) return units_;
  Dwarf_CU* cu = nullptr;
  uint8_t kind = 0;
  Dwarf_Die unit;
  Dwarf_Die split;
  while (dwarf_get_units(dwarf_, cu, &cu, nullptr, &kind, &unit, &split) == 0) {
    const Dwarf_Die& full = kind == DW_UT_skeleton && split.addr != nullptr ? split : unit;
    if (full.addr != nullptr && kind != DW_UT_partial) units_.push_back(full);
  }
  return units_;
}

bool DwarfSearch::WalkAll(const Visitor& visit) {
  std::set<const void*> imported;
  return std::ranges::any_of(Units(), [&](Dwarf_Die unit) { return Walk(unit, visit, imported); });
}

std::optional<Dwarf_Die> DwarfSearch::First(const std::string& key, std::optional<Dwarf_Die> unit,
                                            const Visitor& matches) {
  std::optional<Dwarf_Die> found;
  const Visitor keep = [&](Dwarf_Die entry) {
    if (matches(entry)) found = entry;
    return found.has_value();
  };
  if (unit && WalkUnit(*unit, keep)) return found;
  if (!found_anywhere_.contains(key)) {
    WalkAll(keep);
    found_anywhere_[key] = found;
  }
  return found_anywhere_[key];
}

std::optional<Dwarf_Die> DwarfSearch::FindType(std::string_view name,
                                               std::optional<Dwarf_Die> unit) {
  const std::string key = "type " + std::string(name);
  const std::optional<int> wanted = TakeKeyword(name);
  return First(key, unit, [&](Dwarf_Die entry) {
    const int tag = die::Tag(entry) == DW_TAG_class_type ? DW_TAG_structure_type : die::Tag(entry);
    return wanted.value_or(tag) == tag && IsDefinedType(entry) && HasName(entry, name);
  });
}

std::optional<Dwarf_Die> DwarfSearch::FindDefinition(Dwarf_Die declaration) {
  const std::string_view own = die::Name(declaration);
  if (own.empty()) return std::nullopt;
  const std::string name = die::QualifiedName(declaration);
  return First("record " + name, std::nullopt, [&](Dwarf_Die entry) {
    return die::IsRecord(die::Tag(entry)) && IsDefinedType(entry) && die::Name(entry) == own &&
           die::QualifiedName(entry) == name;
  });
}

std::optional<Dwarf_Die> DwarfSearch::FindInUnit(std::string_view name, Dwarf_Die unit,
                                                 std::optional<Dwarf_Die> function) {
  std::vector<Dwarf_Die> found;
  const Visitor collect = [&](Dwarf_Die entry) {
    const int tag = die::Tag(entry);
    const bool variable =
        tag == DW_TAG_variable || (tag == DW_TAG_member && die::HasOwn(entry, DW_AT_declaration));
    if (variable && HasName(entry, name)) found.push_back(entry);
    return false;
  };
  WalkUnit(unit, collect);
  if (function) {
    const Dwarf_Die source = die::Unit(die::Origin(*function));
    if (source.addr != unit.addr) WalkUnit(source, collect);
  }
  if (found.empty()) return std::nullopt;
  return std::ranges::max(found, {}, [&](Dwarf_Die entry) { return Rank(entry, name, function); });
}

std::optional<Dwarf_Die> DwarfSearch::FindAnywhere(std::string_view name) {
  const std::string key = "variable " + std::string(name);
  if (found_anywhere_.contains(key)) return found_anywhere_[key];
  std::vector<Dwarf_Die> found;
  const bool global = WalkAll([&](Dwarf_Die entry) {
    if (die::Tag(entry) != DW_TAG_variable || !HasValue(entry) || !HasName(entry, name))
      return false;
    found.push_back(entry);
    return die::Flag(entry, DW_AT_external) &&
           die::QualifiedName(entry) == (name.starts_with("::") ? name.substr(2) : name);
  });
  return found_anywhere_[key] =
             global || found.size() == 1 ? std::optional(found.back()) : std::nullopt;
}

std::optional<Dwarf_Die> DwarfSearch::FindDeclaration(std::string_view name) {
  return First("declaration " + std::string(name), std::nullopt, [&](Dwarf_Die entry) {
    return die::Tag(entry) == DW_TAG_variable && die::HasOwn(entry, DW_AT_declaration) &&
           die::Flag(entry, DW_AT_external) && die::Name(entry) == name &&
           die::QualifiedName(entry) == name;
  });
}

std::vector<std::string> DwarfSearch::NamesIn(Dwarf_Die unit, bool types) {
  std::set<std::string> names;
  WalkUnit(unit, [&](Dwarf_Die entry) {
    if (types ? IsDefinedType(entry) : die::Tag(entry) == DW_TAG_variable)
      names.emplace(die::Name(entry));
    return false;
  });
  names.erase("");
  return {names.begin(), names.end()};
}

std::optional<Dwarf_Die> DwarfSearch::FunctionAt(uint64_t address) {
  std::optional<Dwarf_Die> found;
  const Visitor holds = [&](Dwarf_Die entry) {
    if (dwarf_tag(&entry) == DW_TAG_subprogram && dwarf_haspc(&entry, address) > 0) found = entry;
    return found.has_value();
  };
  // The table of address ranges is quick, but clang writes none.
  Dwarf_Die unit;
  if (dwarf_addrdie(dwarf_, address, &unit) != nullptr && WalkUnit(unit, holds)) return found;
  for (Dwarf_Die other : Units()) {
    if (dwarf_haspc(&other, address) > 0 && WalkUnit(other, holds)) break;
  }
  return found;
}

}  // namespace tracerd::symbols::values
