// The calls of a function for which the compiler noted what they pass.
//
// A value that DWARF gives as "what this register held at the entry" can be had from the caller, if
// the return address shows which call it was.

#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "lib/symbols/values/dwarf_search.h"
#include "lib/symbols/values/image.h"

namespace tracerd::symbols::values {

struct CallSite {
  uint64_t return_address = 0;
  Dwarf_Die caller;
  Dwarf_Die entry;
};

// A parameter, by the register that carries it or by its own entry.
struct PassedParameter {
  std::optional<uint64_t> dwarf_register;
  std::optional<Dwarf_Die> declaration;
};

class CallSites {
 public:
  static constexpr size_t kMaxCallers = 64;

  CallSites(const Image& image, DwarfSearch& search) : image_(image), search_(search) {}

  // The first direct calls of a function. None if tail calls could lead from it back to it, since
  // the return address then says nothing about the latest entry.
  const std::vector<CallSite>& CallsOf(Dwarf_Die function);

 private:
  std::optional<uint64_t> JumpTarget(Dwarf_Die call) const;
  bool MayJumpTo(uint64_t entry, Dwarf_Die from, std::set<uint64_t>& seen);

  const Image& image_;
  DwarfSearch& search_;
  std::map<const void*, std::vector<CallSite>> calls_;
};

// The expression for what a call passes, which holds in the caller's frame during the call.
std::optional<Dwarf_Attribute> PassedValue(const CallSite& call, const PassedParameter& parameter);

// The register that an expression of one operation names.
std::optional<uint64_t> SoleRegister(Dwarf_Attribute expression);

}  // namespace tracerd::symbols::values
