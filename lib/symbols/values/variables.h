// The parameters and locals that DWARF lists for a site, and what else it says of the function.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/symbols/values/die.h"
#include "lib/symbols/values/site_context.h"

namespace tracerd::symbols::values {

struct Variable {
  enum class Kind { kParameter, kResult, kLocal, kStatic };

  std::string name;  // empty for a parameter that has none
  Kind kind = Kind::kLocal;
  std::optional<Dwarf_Die> entry;  // none if it comes from BTF
  size_t position = 0;             // among the parameters, or among Go's results
  bool boxed = false;              // Go moved it to the heap, and the entry describes its address
  bool declared_later = false;     // its block has begun, but it has not
};

// The function or inlined copy that the spec named.
std::optional<Dwarf_Die> FunctionOf(const SiteContext& site);

// Parameters and results in the order of their declaration, also those that this copy dropped.
std::vector<Variable> ParametersOf(Dwarf_Die function);

// The innermost first, so that the first of a name hides the rest.
std::vector<Variable> LocalsAt(const SiteContext& site);

// Whether the site comes before the function has set up its frame.
bool IsInPrologue(const SiteContext& site);

bool HasLocationList(Dwarf_Die variable);

}  // namespace tracerd::symbols::values
