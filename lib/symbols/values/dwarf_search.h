// Finds types, globals and functions in a file's DWARF. A site's own unit is tried first, since the
// whole file can take seconds.

#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "lib/symbols/values/die.h"

namespace tracerd::symbols::values {

class DwarfSearch {
 public:
  // `dwarf` may be null.
  explicit DwarfSearch(Dwarf* dwarf) : dwarf_(dwarf) {}

  // A defined type such as "struct a", "ns::B" or "size_t". Leading namespaces may be left out.
  std::optional<Dwarf_Die> FindType(std::string_view name, std::optional<Dwarf_Die> unit);

  // The definition of a struct or class that one unit only declares.
  std::optional<Dwarf_Die> FindDefinition(Dwarf_Die declaration);

  // The global or static that `name` means in `function`, among those that its unit mentions.
  // May be a declaration.
  std::optional<Dwarf_Die> FindInUnit(std::string_view name, Dwarf_Die unit,
                                      std::optional<Dwarf_Die> function);

  // The definition of a global in any unit, or of a static if no other has its name.
  std::optional<Dwarf_Die> FindAnywhere(std::string_view name);

  // Any unit's declaration of a variable that none defines, such as one that the linker makes.
  std::optional<Dwarf_Die> FindDeclaration(std::string_view name);

  // The names of a unit's globals or types, for suggestions.
  std::vector<std::string> NamesIn(Dwarf_Die unit, bool types);

  // The function whose machine code holds an address.
  std::optional<Dwarf_Die> FunctionAt(uint64_t address);

 private:
  // Returns true to end the walk.
  using Visitor = std::function<bool(Dwarf_Die)>;

  bool Walk(Dwarf_Die parent, const Visitor& visit, std::set<const void*>& imported, int depth = 0);
  bool WalkUnit(Dwarf_Die unit, const Visitor& visit);
  bool WalkAll(const Visitor& visit);
  const std::vector<Dwarf_Die>& Units();
  std::optional<Dwarf_Die> First(const std::string& key, std::optional<Dwarf_Die> unit,
                                 const Visitor& matches);

  Dwarf* dwarf_;
  std::vector<Dwarf_Die> units_;
  std::map<std::string, std::optional<Dwarf_Die>> found_anywhere_;
};

}  // namespace tracerd::symbols::values
