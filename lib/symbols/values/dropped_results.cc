#include "lib/symbols/values/dropped_results.h"

#include <algorithm>

#include "lib/arch/result_use.h"

namespace tracerd::symbols::values {
namespace {

constexpr int kMaxCallerDepth = 3;

bool IsPrivateToClang(Dwarf_Die function) {
  // clang lists a function's calls only when it optimises.
  const bool optimized = die::HasOwn(function, DW_AT_call_all_calls) ||
                         die::HasOwn(function, DW_AT_GNU_all_call_sites);
  return optimized && !die::Flag(function, DW_AT_external) &&
         die::String(die::Unit(function), DW_AT_producer).find("clang") != std::string_view::npos;
}

bool IsUsed(Program& program, Dwarf_Die function, bool direct_calls_only, int depth);

// Whether the function at `address` has a result that is real, since its callers may need it.
bool PassesOn(Program& program, uint64_t address, int depth) {
  const std::optional<Dwarf_Die> caller = program.search.FunctionAt(address);
  if (!caller || !die::Attribute(*caller, DW_AT_type) || depth >= kMaxCallerDepth) return false;
  // gcc's copies have an abstract origin.
  const bool may_be_copy = die::HasOwn(*caller, DW_AT_abstract_origin);
  return (!may_be_copy && !IsPrivateToClang(*caller)) ||
         IsUsed(program, *caller, may_be_copy, depth + 1);
}

bool IsUsed(Program& program, Dwarf_Die function, bool direct_calls_only, int depth) {
  const arch::CodeReader code = [&](uint64_t address) { return program.image.CodeAt(address); };
  const std::optional<uint64_t> entry = die::EntryAddress(function);
  if (!entry || !arch::ChangesResultRegister(code, *entry)) return false;
  std::vector<uint64_t> calls = program.image.ReturnAddresses(*entry);
  std::vector<uint64_t> jumps = program.image.JumpsTo(*entry);
  // A function that is called through a pointer keeps its signature.
  if (calls.empty() && jumps.empty()) return !direct_calls_only;
  std::erase_if(calls, [&](uint64_t address) {
    const arch::ResultUse use = arch::UseOfResult(code, address);
    return !use.read && !use.returned;
  });
  if (std::ranges::any_of(calls,
                          [&](uint64_t address) { return arch::UseOfResult(code, address).read; }))
    return true;
  calls.insert(calls.end(), jumps.begin(), jumps.end());
  calls.resize(std::min<size_t>(calls.size(), 8));
  return std::ranges::any_of(
      calls, [&](uint64_t address) { return PassesOn(program, address - 1, depth); });
}

}  // namespace

bool MayHaveDroppedResult(Program& program, Dwarf_Die function, std::string_view symbol) {
  const bool copy = symbol.find(".isra") != std::string_view::npos;
  if (!copy && !IsPrivateToClang(function)) return false;
  const auto [known, added] = program.dropped_results.try_emplace(function.addr);
  if (added) known->second = !IsUsed(program, function, copy, 0);
  return known->second;
}

}  // namespace tracerd::symbols::values
