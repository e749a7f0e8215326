// Types from DWARF.

#pragma once

#include <map>
#include <optional>

#include "lib/symbols/values/dwarf_search.h"
#include "lib/symbols/values/type.h"

namespace tracerd::symbols::values {

// The types that it returns must not outlive it.
class DwarfTypes {
 public:
  // The language is the site's, since the units that dwz shares name none.
  DwarfTypes(DwarfSearch& search, die::Language language) : search_(search), language_(language) {}

  // No entry means void.
  TypePtr Load(std::optional<Dwarf_Die> entry);

  // The type of a variable, a member or a function's result.
  TypePtr TypeOf(Dwarf_Die owner) { return Load(die::Reference(owner, DW_AT_type)); }

 private:
  Type Build(Dwarf_Die entry);
  Type BuildEnum(Dwarf_Die entry);
  Type BuildPointer(Dwarf_Die entry);
  Type BuildArray(Dwarf_Die entry);
  Type BuildRecord(Dwarf_Die entry);
  std::optional<Member> BuildMember(Dwarf_Die entry);
  void AddVariants(Dwarf_Die part, Type& type);

  DwarfSearch& search_;
  die::Language language_;
  std::map<const void*, TypePtr> loaded_;
  int depth_ = 0;
};

}  // namespace tracerd::symbols::values
