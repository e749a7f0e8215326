#include "lib/symbols/values/dwarf_stack.h"

#include "lib/symbols/values/die.h"

namespace tracerd::symbols::values {

using enum internal::Operation;
using Kind = StackType::Kind;

StackType StackType::Of(Dwarf_Die base_type) {
  const uint64_t bytes = die::Number(base_type, DW_AT_byte_size).value_or(0);
  // clang names the types that it makes up, such as DW_ATE_signed_1, by their bits.
  const uint64_t bits = die::Name(base_type).ends_with("signed_1") ? 1 : 8 * bytes;
  if (bits == 0 || bytes > 8) return {Kind::kUnsupported};
  switch (die::Number(base_type, DW_AT_encoding).value_or(0)) {
    case DW_ATE_signed:
    case DW_ATE_signed_char:
      return {Kind::kSigned, bits};
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_boolean:
    case DW_ATE_UTF:
      return {Kind::kUnsigned, bits};
    case DW_ATE_float:
      return {Kind::kFloat, bits};
    default:
      return {Kind::kUnsupported};
  }
}

void DwarfStack::Push(Term term, StackType type) {
  if (type.kind == Kind::kUnsupported && !graph_->ReasonOf(term)) {
    term = graph_->Missing(v1::MISSING_REASON_UNSUPPORTED);
  }
  entries_.push_back({graph_->Extend(term, type.bits, type.kind == Kind::kSigned), type});
}

StackEntry DwarfStack::Pick(size_t depth) const {
  if (depth >= entries_.size()) return {graph_->Missing(v1::MISSING_REASON_UNSUPPORTED)};
  return entries_[entries_.size() - 1 - depth];
}

StackEntry DwarfStack::Pop() {
  const StackEntry top = Pick(0);
  if (!empty()) entries_.pop_back();
  return top;
}

// Plans do no floating-point arithmetic.
Term DwarfStack::AsInteger(const StackEntry& entry) const {
  const bool usable = entry.type.kind != Kind::kFloat || graph_->ReasonOf(entry.term);
  return usable ? entry.term : graph_->Missing(v1::MISSING_REASON_UNSUPPORTED);
}

void DwarfStack::Convert(StackType type, bool reinterpret) {
  const StackEntry top = Pop();
  const bool from_float = top.type.kind == Kind::kFloat;
  Term term = top.term;
  if (reinterpret || graph_->ReasonOf(term) ||
      (from_float && type.kind == Kind::kFloat && top.type.bits == type.bits)) {
    // The bits stay as they are.
  } else if (type.kind != Kind::kFloat) {
    term = AsInteger(top);
  } else if (type.bits != 64 || (from_float && top.type.bits != 32)) {
    term = graph_->Missing(v1::MISSING_REASON_UNSUPPORTED);
  } else {
    term = graph_->Binary(from_float ? OPERATION_FLOAT_TO_DOUBLE : OPERATION_INTEGER_TO_DOUBLE,
                          term, top.type.kind == Kind::kSigned);
  }
  Push(term, type);
}

bool DwarfStack::Rearrange(const Dwarf_Op& op) {
  switch (op.atom) {
    case DW_OP_dup:
    case DW_OP_over:
    case DW_OP_pick:
      entries_.push_back(Pick(op.atom == DW_OP_pick ? op.number : op.atom == DW_OP_over));
      return true;
    case DW_OP_drop:
      Pop();
      return true;
    case DW_OP_swap: {
      const StackEntry first = Pop();
      const StackEntry second = Pop();
      entries_.insert(entries_.end(), {first, second});
      return true;
    }
    case DW_OP_rot: {
      const StackEntry first = Pop();
      const StackEntry second = Pop();
      const StackEntry third = Pop();
      entries_.insert(entries_.end(), {first, third, second});
      return true;
    }
    default:
      return op.atom == DW_OP_nop;
  }
}

bool DwarfStack::RunUnary(const Dwarf_Op& op) {
  if (op.atom != DW_OP_abs && op.atom != DW_OP_neg && op.atom != DW_OP_not &&
      op.atom != DW_OP_plus_uconst)
    return false;
  const StackEntry top = Pop();
  const Term a = AsInteger(top);
  Term result = graph_->Binary(OPERATION_SUBTRACT, graph_->Constant(0), a);
  if (op.atom == DW_OP_plus_uconst) result = graph_->Offset(a, op.number);
  if (op.atom == DW_OP_not) result = graph_->Binary(OPERATION_XOR, a, ~uint64_t{0});
  if (op.atom == DW_OP_abs) {
    result = top.type.kind == Kind::kUnsigned
                 ? a
                 : graph_->Choose(graph_->Binary(OPERATION_LESS, a, 0), {a, result});
  }
  Push(result, top.type);
  return true;
}

std::optional<Term> DwarfStack::Compare(uint8_t atom, Term a, Term b, bool is_unsigned) {
  if (atom < DW_OP_eq || atom > DW_OP_ne) return std::nullopt;
  if (atom == DW_OP_gt || atom == DW_OP_le) std::swap(a, b);
  const internal::Operation less = is_unsigned ? OPERATION_LESS_UNSIGNED : OPERATION_LESS;
  const Term holds =
      graph_->Binary(atom == DW_OP_eq || atom == DW_OP_ne ? OPERATION_EQUAL : less, a, b);
  const bool negated = atom == DW_OP_ne || atom == DW_OP_ge || atom == DW_OP_le;
  return negated ? graph_->Binary(OPERATION_XOR, holds, 1) : holds;
}

std::optional<Term> DwarfStack::Calculate(uint8_t atom, Term a, Term b, StackType type) {
  switch (atom) {
    case DW_OP_plus:
      return graph_->Binary(OPERATION_ADD, a, b);
    case DW_OP_minus:
      return graph_->Binary(OPERATION_SUBTRACT, a, b);
    case DW_OP_mul:
      return graph_->Binary(OPERATION_MULTIPLY, a, b);
    case DW_OP_div:
      return graph_->Binary(
          type.kind == Kind::kUnsigned ? OPERATION_DIVIDE_UNSIGNED : OPERATION_DIVIDE, a, b);
    case DW_OP_mod:
      return graph_->Binary(
          type.kind == Kind::kSigned ? OPERATION_MODULO : OPERATION_MODULO_UNSIGNED, a, b);
    case DW_OP_and:
      return graph_->Binary(OPERATION_AND, a, b);
    case DW_OP_or:
      return graph_->Binary(OPERATION_OR, a, b);
    case DW_OP_xor:
      return graph_->Binary(OPERATION_XOR, a, b);
    case DW_OP_shl:
      return graph_->Binary(OPERATION_SHIFT_LEFT, a, b);
    case DW_OP_shr:
      return graph_->Binary(OPERATION_SHIFT_RIGHT, graph_->Extend(a, type.bits, false), b);
    case DW_OP_shra:
      return graph_->Binary(OPERATION_SHIFT_RIGHT_SIGNED, graph_->Extend(a, type.bits, true), b);
    default:
      return std::nullopt;
  }
}

bool DwarfStack::RunBinary(uint8_t atom) {
  StackType type = Pick(1).type;
  const Term a = AsInteger(Pick(1));
  const Term b = AsInteger(Pick(0));
  std::optional<Term> result = Calculate(atom, a, b, type);
  if (!result) {
    result = Compare(atom, a, b, type.kind == Kind::kUnsigned);
    type = {};
  }
  if (!result) return false;
  Pop();
  Pop();
  Push(*result, type);
  return true;
}

bool DwarfStack::Run(const Dwarf_Op& op) {
  if (op.atom >= DW_OP_lit0 && op.atom <= DW_OP_lit31) {
    Push(graph_->Constant(op.atom - DW_OP_lit0));
  } else if (op.atom >= DW_OP_const1u && op.atom <= DW_OP_consts) {
    Push(graph_->Constant(op.number));
  } else {
    return Rearrange(op) || RunUnary(op) || RunBinary(op.atom);
  }
  return true;
}

}  // namespace tracerd::symbols::values
