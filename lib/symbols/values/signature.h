// A function's parameters as a call arrives, and its results as it returns.
//
// DWARF describes a function's body. It may put a parameter in a stack slot that the prologue has
// yet to fill, and it never says where a result is. The calling convention covers both, but only
// while the optimiser has not changed the function's signature.

#pragma once

#include <optional>
#include <vector>

#include "lib/arch/calling_convention.h"
#include "lib/symbols/values/frame.h"
#include "lib/symbols/values/location.h"
#include "lib/symbols/values/variables.h"

namespace tracerd::symbols::values {

class Signature {
 public:
  explicit Signature(const Frame& frame);

  // Whether DWARF or BTF describes the function.
  bool known() const { return known_; }
  bool from_clang() const { return clang_; }
  die::Language language() const { return language_; }
  arch::Convention convention() const { return convention_; }

  // The parameters, and Go's results.
  const std::vector<Variable>& variables() const { return variables_; }
  TypePtr TypeOf(const Variable& variable) const;

  // At Moment::kEntry.
  Object Arriving(const Variable& parameter) const;

  // At a return. Several results make one struct. Nothing if the function returns nothing.
  std::optional<Object> Returned() const;
  Object Returned(const Variable& result) const;

 private:
  void ReadDwarf(Dwarf_Die function);
  void ReadBtf();
  arch::CallLayout LayOut() const;
  Location Place(const arch::Placement& placement) const;
  std::optional<Location> Described(Dwarf_Die parameter) const;
  bool FollowsConvention(const arch::CallLayout& layout) const;
  Location ResultLocation(const arch::CallLayout& layout, size_t index) const;

  const Frame& frame_;
  Graph& graph_;
  std::optional<Dwarf_Die> function_;
  bool known_ = false;
  bool clang_ = false;  // rustc calls itself that too
  die::Language language_ = die::Language::kC;
  arch::Convention convention_ = arch::Convention::kSystemV;
  std::vector<Variable> variables_;
  std::vector<TypePtr> parameters_;
  std::vector<TypePtr> results_;
};

}  // namespace tracerd::symbols::values
