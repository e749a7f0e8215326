#include "lib/symbols/values/graph.h"

#include <algorithm>

#include "lib/plan/limits.h"
#include "lib/plan/operations.h"

namespace tracerd::symbols::values {

using enum internal::Operation;

Term Graph::Intern(Node node) {
  const auto [entry, added] = terms_.emplace(std::move(node), static_cast<Term>(nodes_.size()));
  if (added) nodes_.push_back(&entry->first);
  return entry->second;
}

bool Graph::overflowed() const { return nodes_.size() > 4 * plan::kMaxNodes; }

Term Graph::Constant(uint64_t value) { return Intern({.value = value}); }

Term Graph::Missing(v1::MissingReason reason) {
  return Intern({.operation = OPERATION_MISSING, .value = static_cast<uint64_t>(reason)});
}

Term Graph::Register(arch::Register reg) {
  const Term term = Intern({.kind = Node::Kind::kRegister, .value = static_cast<uint64_t>(reg)});
  if (reg == arch::Register::kSp || reg == arch::Register::kIp) MarkValid(term);
  return term;
}

Term Graph::KernelSymbol(const std::string& name) {
  const Term term = Intern({.kind = Node::Kind::kKernelSymbol, .symbol = name});
  MarkValid(term);
  return term;
}

bool Graph::Is(Term term, internal::Operation operation) const {
  return (*this)[term].kind == Node::Kind::kOperation && (*this)[term].operation == operation;
}

std::optional<uint64_t> Graph::ConstantOf(Term term) const {
  return Is(term, OPERATION_CONSTANT) ? std::optional((*this)[term].value) : std::nullopt;
}

std::optional<v1::MissingReason> Graph::ReasonOf(Term term) const {
  if (!Is(term, OPERATION_MISSING)) return std::nullopt;
  return static_cast<v1::MissingReason>((*this)[term].value);
}

Graph::Direct Graph::Peel(Term term) const {
  if (!Is(term, OPERATION_ADD)) return {term};
  const std::vector<Term>& operands = (*this)[term].operands;
  const std::optional<uint64_t> offset = ConstantOf(operands[1]);
  return offset ? Direct{operands[0], static_cast<int64_t>(*offset)} : Direct{term};
}

// Keeps a sum's constant outermost and a scaled index a product, which is how loads recognise them.
std::optional<Term> Graph::Simplify(internal::Operation operation, Term a, Term b) {
  const std::optional<uint64_t> constant = ConstantOf(b);
  if (operation == OPERATION_ADD || operation == OPERATION_MULTIPLY) {
    if (ConstantOf(a)) return Binary(operation, b, a);
    if (constant == (operation == OPERATION_ADD ? 0 : 1)) return a;
  }
  if (operation == OPERATION_ADD) {
    const Direct left = Peel(a);
    const Direct right = Peel(b);
    const uint64_t offset = static_cast<uint64_t>(left.offset) + right.offset;
    if (constant && left.offset != 0) return Offset(left.base, offset + *constant);
    if (left.offset != 0 || right.offset != 0)
      return Offset(Binary(operation, left.base, right.base), offset);
  }
  if (!constant) return std::nullopt;
  if (operation == OPERATION_SUBTRACT) return Offset(a, -*constant);
  if (operation == OPERATION_SHIFT_RIGHT && *constant == 0) return a;
  if (operation == OPERATION_SHIFT_LEFT && *constant < 64) {
    return Binary(OPERATION_MULTIPLY, a, uint64_t{1} << *constant);
  }
  return std::nullopt;
}

Term Graph::Binary(internal::Operation operation, Term a, Term b) {
  if (ReasonOf(a)) return a;
  if (ReasonOf(b)) return b;
  if (ConstantOf(a) && ConstantOf(b)) {
    const plan::Word word = plan::Apply(operation, (*this)[a].value, (*this)[b].value);
    return word.missing != 0 ? Missing(static_cast<v1::MissingReason>(word.missing))
                             : Constant(word.bits);
  }
  if (const std::optional<Term> simpler = Simplify(operation, a, b)) return *simpler;
  return Intern({.operation = operation, .operands = {a, b}});
}

Term Graph::Binary(internal::Operation operation, Term a, uint64_t b) {
  return Binary(operation, a, Constant(b));
}

Term Graph::Extend(Term a, uint64_t bits, bool is_signed) {
  const Node& node = (*this)[a];
  if (bits >= 64 || (!is_signed && node.kind == Node::Kind::kLoad && 8 * node.size <= bits))
    return a;
  // An extension from at least as many bits changes none of those that count now.
  if (Is(a, OPERATION_ZERO_EXTEND) || Is(a, OPERATION_SIGN_EXTEND)) {
    if (ConstantOf(node.operands[1]) >= bits) return Extend(node.operands[0], bits, is_signed);
  }
  return Binary(is_signed ? OPERATION_SIGN_EXTEND : OPERATION_ZERO_EXTEND, a, bits);
}

Term Graph::Choose(Term index, const std::vector<Term>& alternatives) {
  if (ReasonOf(index)) return index;
  const std::optional<uint64_t> known = ConstantOf(index);
  if (alternatives.empty() || known >= alternatives.size()) {
    return Missing(v1::MISSING_REASON_INDEX_OUT_OF_RANGE);
  }
  if (known) return alternatives[*known];
  if (std::ranges::all_of(alternatives, [&](Term term) { return ReasonOf(term).has_value(); })) {
    return alternatives.back();
  }
  Node node{.operation = OPERATION_CHOOSE, .operands = {index}};
  node.operands.insert(node.operands.end(), alternatives.begin(), alternatives.end());
  return Intern(std::move(node));
}

Term Graph::Provided(Term condition, Term value, v1::MissingReason otherwise) {
  return Choose(condition, {Missing(otherwise), value});
}

bool Graph::IsValid(Term base) const { return valid_.contains(base); }

Term Graph::Checked(Term base) {
  if (IsValid(base)) return base;
  if (const std::optional<uint64_t> address = ConstantOf(base)) {
    const uint8_t missing = plan::CheckPointer(*address, kernel_).missing;
    return missing != 0 ? Missing(static_cast<v1::MissingReason>(missing)) : base;
  }
  return Intern({.operation = OPERATION_POINTER, .operands = {base}});
}

std::optional<Graph::Direct> Graph::AsDirect(Term address) {
  const Direct direct = Peel(address);
  const Node& base = (*this)[direct.base];
  const bool reachable = base.kind == Node::Kind::kOperation
                             ? base.operation == OPERATION_CONSTANT
                             : base.kind != Node::Kind::kLoad || base.size == sizeof(uint64_t);
  return reachable && plan::IsNearOffset(direct.offset) ? std::optional(direct) : std::nullopt;
}

std::optional<Graph::Choice> Graph::AsChoice(Term address) {
  if (overflowed()) return std::nullopt;
  const auto [core, offset] = Peel(address);
  const std::vector<Term>& operands = (*this)[core].operands;
  if (Is(core, OPERATION_CHOOSE)) {
    Choice choice{operands[0]};
    for (size_t i = 1; i < operands.size(); ++i)
      choice.addresses.push_back(Offset(operands[i], offset));
    return choice;
  }
  Term base = Constant(0);
  Term index = core;
  if (Is(core, OPERATION_ADD)) {
    const bool swapped = Is(operands[0], OPERATION_MULTIPLY) || IsValid(operands[1]);
    base = operands[swapped ? 1 : 0];
    index = operands[swapped ? 0 : 1];
  } else if (!Is(core, OPERATION_MULTIPLY)) {
    return std::nullopt;
  }
  uint64_t stride = 1;
  if (Is(index, OPERATION_MULTIPLY) && ConstantOf((*this)[index].operands[1])) {
    stride = *ConstantOf((*this)[index].operands[1]);
    index = (*this)[index].operands[0];
  }
  Choice choice{index};
  for (uint32_t i = 0; i < reach_; ++i)
    choice.addresses.push_back(Offset(base, offset + i * stride));
  return choice;
}

Term Graph::Load(Term address, uint32_t size) {
  if (ReasonOf(address)) return address;
  if (const std::optional<Direct> direct = AsDirect(address)) {
    const Term guard = Checked(direct->base);
    if (ReasonOf(guard)) return guard;
    Node node{.kind = Node::Kind::kLoad,
              .operands = {direct->base},
              .value = static_cast<uint64_t>(direct->offset),
              .size = size};
    if (guard != direct->base) node.operands.push_back(guard);
    return Intern(std::move(node));
  }
  std::optional<Choice> choice = AsChoice(address);
  if (!choice) return Missing(v1::MISSING_REASON_UNSUPPORTED);
  for (Term& alternative : choice->addresses) alternative = Load(alternative, size);
  return Choose(choice->index, choice->addresses);
}

Term Graph::Enumerate(Term address, std::vector<Direct>& places) {
  if (ReasonOf(address)) return address;
  if (const std::optional<Direct> direct = AsDirect(address)) {
    if (const Term guard = Checked(direct->base); ReasonOf(guard)) return guard;
    places.push_back(*direct);
    return Constant(places.size() - 1);
  }
  std::optional<Choice> choice = AsChoice(address);
  if (!choice) return Missing(v1::MISSING_REASON_UNSUPPORTED);
  for (Term& alternative : choice->addresses) alternative = Enumerate(alternative, places);
  return Choose(choice->index, choice->addresses);
}

}  // namespace tracerd::symbols::values
