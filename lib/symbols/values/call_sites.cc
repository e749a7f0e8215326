#include "lib/symbols/values/call_sites.h"

#include "lib/base/bytes.h"

namespace tracerd::symbols::values {
namespace {

constexpr int kMaxNesting = 64;
constexpr size_t kMaxTailCallees = 32;

void CollectCalls(Dwarf_Die scope, std::vector<Dwarf_Die>& calls, int depth = 0) {
  if (depth > kMaxNesting) return;
  for (const Dwarf_Die child : die::Children(scope)) {
    const int tag = die::Tag(child);
    if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) calls.push_back(child);
    if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
      CollectCalls(child, calls, depth + 1);
  }
}

std::vector<Dwarf_Die> CallsIn(Dwarf_Die function) {
  std::vector<Dwarf_Die> calls;
  CollectCalls(function, calls);
  return calls;
}

std::optional<uint64_t> AddressIn(Dwarf_Die call, int name) {
  Dwarf_Attribute attribute;
  Dwarf_Addr address = 0;
  if (dwarf_formaddr(dwarf_attr(&call, name, &attribute), &address) != 0) return std::nullopt;
  return address;
}

std::optional<uint64_t> ReturnAddress(Dwarf_Die call) {
  return AddressIn(call, die::Tag(call) == DW_TAG_call_site ? DW_AT_call_return_pc : DW_AT_low_pc);
}

bool ListsAllTailCalls(Dwarf_Die function) {
  return die::HasOwn(function, DW_AT_call_all_calls) ||
         die::HasOwn(function, DW_AT_call_all_tail_calls) ||
         die::HasOwn(function, DW_AT_GNU_all_call_sites) ||
         die::HasOwn(function, DW_AT_GNU_all_tail_call_sites);
}

}  // namespace

// gcc notes the address after a tail jump, and clang the address of it.
std::optional<uint64_t> CallSites::JumpTarget(Dwarf_Die call) const {
  const std::optional<uint64_t> start = AddressIn(call, DW_AT_call_pc);
  const std::optional<uint64_t> end = ReturnAddress(call);
  const bool direct =
      die::HasOwn(call, DW_AT_call_origin) || die::HasOwn(call, DW_AT_abstract_origin);
  if (!direct || (!start && !end)) return std::nullopt;
  for (const auto& [opcode, length] : {std::pair('\xe9', 5U), std::pair('\xeb', 2U)}) {
    const uint64_t at = start ? *start : *end - length;
    const std::string_view code = image_.CodeAt(at);
    if (code.size() < length || code[0] != opcode) continue;
    return at + length + SignExtend(LoadUnsigned(&code[1], length - 1), 8 * (length - 1));
  }
  return std::nullopt;
}

bool CallSites::MayJumpTo(uint64_t entry, Dwarf_Die from, std::set<uint64_t>& seen) {
  if (!ListsAllTailCalls(from) || seen.size() > kMaxTailCallees) return true;
  for (const Dwarf_Die call : CallsIn(from)) {
    if (!die::HasOwn(call, DW_AT_call_tail_call) && !die::HasOwn(call, DW_AT_GNU_tail_call))
      continue;
    const std::optional<uint64_t> target = JumpTarget(call);
    if (!target || *target == entry) return true;
    if (!seen.insert(*target).second) continue;
    const std::optional<Dwarf_Die> callee = search_.FunctionAt(*target);
    if (!callee || MayJumpTo(entry, *callee, seen)) return true;
  }
  return false;
}

const std::vector<CallSite>& CallSites::CallsOf(Dwarf_Die function) {
  const auto [found, added] = calls_.try_emplace(function.addr);
  std::vector<CallSite>& calls = found->second;
  const std::optional<uint64_t> entry = die::EntryAddress(function);
  std::set<uint64_t> seen;
  if (!added || !entry || MayJumpTo(*entry, function, seen)) return calls;
  std::vector<uint64_t> addresses = image_.ReturnAddresses(*entry);
  addresses.resize(std::min(addresses.size(), kMaxCallers));
  for (const uint64_t address : addresses) {
    const std::optional<Dwarf_Die> caller = search_.FunctionAt(address - 1);
    for (const Dwarf_Die call : caller ? CallsIn(*caller) : std::vector<Dwarf_Die>()) {
      if (ReturnAddress(call) == address) calls.push_back({address, *caller, call});
    }
  }
  return calls;
}

std::optional<uint64_t> SoleRegister(Dwarf_Attribute expression) {
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (dwarf_getlocation(&expression, &ops, &count) != 0 || count != 1) return std::nullopt;
  if (ops[0].atom >= DW_OP_reg0 && ops[0].atom <= DW_OP_reg31) return ops[0].atom - DW_OP_reg0;
  if (ops[0].atom == DW_OP_regx || ops[0].atom == DW_OP_regval_type ||
      ops[0].atom == DW_OP_GNU_regval_type) {
    return ops[0].number;
  }
  return std::nullopt;
}

std::optional<Dwarf_Attribute> PassedValue(const CallSite& call, const PassedParameter& parameter) {
  for (Dwarf_Die child : die::Children(call.entry)) {
    Dwarf_Attribute location;
    bool matches = parameter.dwarf_register &&
                   dwarf_attr(&child, DW_AT_location, &location) != nullptr &&
                   SoleRegister(location) == parameter.dwarf_register;
    if (parameter.declaration) {
      const Dwarf_Die named = die::Reference(child, DW_AT_call_parameter).value_or(child);
      matches = die::Origin(named).addr == die::Origin(*parameter.declaration).addr;
    }
    if (!matches) continue;
    const std::optional<Dwarf_Attribute> value = die::Attribute(child, DW_AT_call_value);
    return value ? value : die::Attribute(child, DW_AT_GNU_call_site_value);
  }
  return std::nullopt;
}

}  // namespace tracerd::symbols::values
