#include "lib/symbols/values/dwarf_expression.h"

#include <algorithm>

#include "lib/base/bytes.h"
#include "lib/symbols/values/dwarf_stack.h"

namespace tracerd::symbols::values {
namespace {

// A branch on an unknown word is followed both ways, which also unrolls a loop over a word's bits.
constexpr int kMaxDepth = 80;
constexpr int kMaxSteps = 10000;

std::string_view BytesOf(const Dwarf_Block& block) {
  return {reinterpret_cast<const char*>(block.data), block.length};
}

bool IsPiece(const Dwarf_Op& op) { return op.atom == DW_OP_piece || op.atom == DW_OP_bit_piece; }

class Machine {
 public:
  explicit Machine(const Frame& frame) : frame_(frame), graph_(frame.graph()) {}

  Location Locate(const DwarfExpression& expression) {
    if (std::ranges::none_of(expression.ops, IsPiece))
      return Run(expression, 0, DwarfStack(graph_));
    Location whole;
    DwarfExpression part = expression;
    size_t start = 0;
    for (size_t end = 0; end < expression.ops.size(); ++end) {
      const Dwarf_Op& op = expression.ops[end];
      if (!IsPiece(op)) continue;
      part.ops = expression.ops.subspan(start, end - start);
      const Location location = Run(part, 0, DwarfStack(graph_));
      const bool bytes = op.atom == DW_OP_piece;
      Append(graph_, Skip(graph_, location, bytes ? 0 : op.number2),
             bytes ? 8 * op.number : op.number, whole);
      start = end + 1;
    }
    return whole;
  }

  Location LocateVariable(Dwarf_Die variable) {
    if (const std::optional<Dwarf_Attribute> attribute = die::Attribute(variable, DW_AT_location)) {
      const std::optional<DwarfExpression> expression = ExpressionAt(*attribute, frame_.pc());
      return expression ? Locate(*expression) : Location{};
    }
    std::optional<Dwarf_Attribute> constant = die::Attribute(variable, DW_AT_const_value);
    if (!constant) return {};
    if (const auto number = die::Number(variable, DW_AT_const_value))
      return InWord(graph_.Constant(*number));
    if (const char* text = dwarf_formstring(&*constant))
      return InBytes(graph_, std::string(text) + '\0');
    Dwarf_Block block;
    return dwarf_formblock(&*constant, &block) == 0 ? InBytes(graph_, BytesOf(block)) : Location{};
  }

 private:
  Location Unsupported() { return Nowhere(graph_, v1::MISSING_REASON_UNSUPPORTED); }

  // Runs one piece, from the operation at `next`.
  Location Run(const DwarfExpression& expression, size_t next, DwarfStack stack) {
    if (depth_ >= kMaxDepth) return Unsupported();
    ++depth_;
    std::optional<Location> result = Continue(expression, next, stack);
    --depth_;
    if (result) return *std::move(result);
    return stack.empty() ? Location{} : InMemory(stack.Pop().term);
  }

  // Returns nothing if the operations run out, leaving the result on the stack.
  std::optional<Location> Continue(const DwarfExpression& expression, size_t next,
                                   DwarfStack& stack) {
    if (!expression.ops.empty() && expression.ops.back().atom == DW_OP_GNU_uninit)
      return Location{};
    while (next < expression.ops.size()) {
      const Dwarf_Op& op = expression.ops[next++];
      if (++steps_ > kMaxSteps) return Unsupported();
      if (op.atom == DW_OP_skip || op.atom == DW_OP_bra) {
        const Term stay = op.atom == DW_OP_skip
                              ? graph_.Constant(0)
                              : graph_.Binary(internal::OPERATION_EQUAL, stack.Pop().term, 0);
        const size_t target = BranchTarget(expression, op);
        if (!graph_.ConstantOf(stay))
          return Merge(stay, Run(expression, target, stack), Run(expression, next, stack));
        if (graph_.ConstantOf(stay) == 0) next = target;
      } else if (!stack.Run(op) && !ReadMachine(expression, op, stack) &&
                 !RunTyped(expression, op, stack) && !RunIndirect(expression, op, stack)) {
        return Finish(expression, op, stack);
      }
    }
    return std::nullopt;
  }

  static size_t BranchTarget(const DwarfExpression& expression, const Dwarf_Op& op) {
    constexpr uint64_t kBranchBytes = 3;
    const uint64_t offset = op.offset + kBranchBytes + static_cast<int16_t>(op.number);
    return std::ranges::lower_bound(expression.ops, offset, {}, &Dwarf_Op::offset) -
           expression.ops.begin();
  }

  Location Merge(Term index, const Location& first, const Location& second) {
    if (first.pieces.size() != 1 || second.pieces.size() != 1) return Unsupported();
    const Piece& a = first.pieces[0];
    const Piece& b = second.pieces[0];
    if (a.in_memory != b.in_memory && !graph_.ReasonOf(a.term) && !graph_.ReasonOf(b.term))
      return Unsupported();
    const Term term = graph_.Choose(index, {a.term, b.term});
    return a.in_memory || b.in_memory ? InMemory(term) : InWord(term);
  }

  // The operations that end a piece by saying where it is.
  Location Finish(const DwarfExpression& expression, const Dwarf_Op& op, DwarfStack& stack) {
    if (op.atom == DW_OP_stack_value) return InWord(stack.Pop().term);
    if (&op != &expression.ops.back()) return Unsupported();
    if (op.atom >= DW_OP_reg0 && op.atom <= DW_OP_reg31)
      return InWord(frame_.Register(op.atom - DW_OP_reg0));
    if (op.atom == DW_OP_regx) return InWord(frame_.Register(op.number));
    if (op.atom == DW_OP_implicit_value) {
      std::optional<Dwarf_Attribute> bytes = AttributeOf(expression, op);
      Dwarf_Block block;
      return bytes && dwarf_formblock(&*bytes, &block) == 0 ? InBytes(graph_, BytesOf(block))
                                                            : Unsupported();
    }
    const std::optional<Dwarf_Die> target = EntryOf(expression, op);
    if ((op.atom != DW_OP_implicit_pointer && op.atom != DW_OP_GNU_implicit_pointer) || !target)
      return Unsupported();
    Location pointer = Nowhere(graph_, v1::MISSING_REASON_OPTIMIZED_OUT);
    pointer.pieces[0].implicit_target =
        std::make_shared<Location>(Skip(graph_, LocateVariable(*target), 8 * op.number2));
    return pointer;
  }

  Term Dereference(DwarfStack& stack, uint64_t size) {
    return ReadBits(graph_, InMemory(stack.Pop().term), 8 * std::min<uint64_t>(size, 16));
  }

  // The linker gives the address zero to a variable that it dropped.
  Term Address(uint64_t address) {
    const bool dropped = address == ~uint64_t{0} || (address == 0 && !graph_.kernel());
    return dropped ? graph_.Missing(v1::MISSING_REASON_OPTIMIZED_OUT) : frame_.FileAddress(address);
  }

  bool ReadMachine(const DwarfExpression& expression, const Dwarf_Op& op, DwarfStack& stack) {
    if (op.atom >= DW_OP_breg0 && op.atom <= DW_OP_breg31) {
      stack.Push(graph_.Offset(frame_.Register(op.atom - DW_OP_breg0), op.number));
    } else if (op.atom == DW_OP_bregx) {
      stack.Push(graph_.Offset(frame_.Register(op.number), op.number2));
    } else if (op.atom == DW_OP_fbreg && expression.attribute && !expression.is_frame_base) {
      stack.Push(graph_.Offset(frame_.Base(), op.number));
    } else if (op.atom == DW_OP_call_frame_cfa) {
      stack.Push(frame_.Cfa());
    } else if (op.atom == DW_OP_addr) {
      stack.Push(Address(op.number));
    } else if (op.atom == DW_OP_deref || op.atom == DW_OP_deref_size) {
      stack.Push(Dereference(stack, op.atom == DW_OP_deref ? 8 : op.number));
    } else if (op.atom == DW_OP_form_tls_address || op.atom == DW_OP_GNU_push_tls_address) {
      stack.Pop();
      stack.Push(graph_.Missing(v1::MISSING_REASON_THREAD_LOCAL));
    } else {
      return false;
    }
    return true;
  }

  bool RunTyped(const DwarfExpression& expression, const Dwarf_Op& op, DwarfStack& stack) {
    const auto type = [&] {
      const std::optional<Dwarf_Die> entry = EntryOf(expression, op);
      return entry ? StackType::Of(*entry) : StackType{StackType::Kind::kUnsupported};
    };
    switch (op.atom) {
      case DW_OP_regval_type:
      case DW_OP_GNU_regval_type:
        stack.Push(frame_.Register(op.number), type());
        return true;
      case DW_OP_deref_type:
      case DW_OP_GNU_deref_type:
        stack.Push(Dereference(stack, op.number), type());
        return true;
      case DW_OP_const_type:
      case DW_OP_GNU_const_type: {
        std::optional<Dwarf_Attribute> bytes = AttributeOf(expression, op);
        Dwarf_Block block;
        if (!bytes || dwarf_formblock(&*bytes, &block) != 0) return false;
        stack.Push(ReadBits(graph_, InBytes(graph_, BytesOf(block)), 8 * block.length), type());
        return true;
      }
      case DW_OP_convert:
      case DW_OP_GNU_convert:
        stack.Convert(op.number == 0 ? StackType{} : type(), false);
        return true;
      case DW_OP_reinterpret:
      case DW_OP_GNU_reinterpret:
        stack.Convert(op.number == 0 ? StackType{} : type(), true);
        return true;
      default:
        return false;
    }
  }

  // The operations that refer to other debug data.
  bool RunIndirect(const DwarfExpression& expression, const Dwarf_Op& op, DwarfStack& stack) {
    if (expression.is_frame_base) return false;
    std::optional<Dwarf_Attribute> operand = AttributeOf(expression, op);
    const std::optional<Dwarf_Die> entry = EntryOf(expression, op);
    Dwarf_Word number = 0;
    switch (op.atom) {
      case DW_OP_addrx:
      case DW_OP_GNU_addr_index:
        if (!operand || dwarf_formaddr(&*operand, &number) != 0) return false;
        stack.Push(Address(number));
        return true;
      case DW_OP_constx:
      case DW_OP_GNU_const_index:
        if (!operand || dwarf_formudata(&*operand, &number) != 0) return false;
        stack.Push(graph_.Constant(number));
        return true;
      case DW_OP_entry_value:
      case DW_OP_GNU_entry_value:
        stack.Push(
            frame_.EntryValue({.dwarf_register = operand ? SoleRegister(*operand) : std::nullopt}));
        return true;
      case DW_OP_GNU_parameter_ref:
        stack.Push(frame_.EntryValue({.declaration = entry}));
        return true;
      case DW_OP_GNU_variable_value:
        if (entry) stack.Push(ValueOfVariable(*entry));
        return entry.has_value();
      case DW_OP_call2:
      case DW_OP_call4:
      case DW_OP_call_ref:
        return operand && Call(*operand, stack);
      default:
        return false;
    }
  }

  Term ValueOfVariable(Dwarf_Die variable) {
    const TypePtr type = frame_.program().TypesIn(die::Language::kC).TypeOf(variable);
    return ValueOf(graph_, {type, LocateVariable(variable)});
  }

  bool Call(Dwarf_Attribute procedure, DwarfStack& stack) {
    const std::optional<DwarfExpression> expression = ExpressionAt(procedure, frame_.pc());
    if (!expression || depth_ >= kMaxDepth) return false;
    ++depth_;
    const bool ran_to_its_end = !Continue(*expression, 0, stack);
    --depth_;
    return ran_to_its_end;
  }

  static std::optional<Dwarf_Attribute> AttributeOf(const DwarfExpression& expression,
                                                    const Dwarf_Op& op) {
    std::optional<Dwarf_Attribute> holder = expression.attribute;
    Dwarf_Attribute result;
    if (!holder || dwarf_getlocation_attr(&*holder, &op, &result) != 0) return std::nullopt;
    return result;
  }

  static std::optional<Dwarf_Die> EntryOf(const DwarfExpression& expression, const Dwarf_Op& op) {
    std::optional<Dwarf_Attribute> holder = expression.attribute;
    Dwarf_Die result;
    if (!holder || dwarf_getlocation_die(&*holder, &op, &result) != 0) return std::nullopt;
    return result;
  }

  const Frame& frame_;
  Graph& graph_;
  int depth_ = 0;
  int steps_ = 0;
};

}  // namespace

std::optional<DwarfExpression> ExpressionAt(Dwarf_Attribute attribute, uint64_t pc) {
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (dwarf_getlocation_addr(&attribute, pc, &ops, &count, 1) != 1) return std::nullopt;
  return DwarfExpression{{ops, count}, attribute};
}

std::optional<DwarfExpression> FirstExpressionAt(Dwarf_Attribute attribute, uint64_t pc) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  for (ptrdiff_t next = 0;
       (next = dwarf_getlocations(&attribute, next, &base, &start, &end, &ops, &count)) > 0;) {
    if (start == pc || (start < pc && pc < end)) return DwarfExpression{{ops, count}, attribute};
  }
  return ExpressionAt(attribute, pc);
}

bool HasPieces(Dwarf_Attribute attribute) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  for (ptrdiff_t next = 0;
       (next = dwarf_getlocations(&attribute, next, &base, &start, &end, &ops, &count)) > 0;) {
    if (std::any_of(ops, ops + count, IsPiece)) return true;
  }
  return false;
}

bool UsesStack(const DwarfExpression& expression) {
  constexpr int kBp = DW_OP_breg0 + static_cast<int>(arch::Register::kBp);
  constexpr int kSp = DW_OP_breg0 + static_cast<int>(arch::Register::kSp);
  return std::ranges::any_of(expression.ops, [](const Dwarf_Op& op) {
    return op.atom == DW_OP_fbreg || op.atom == DW_OP_call_frame_cfa || op.atom == kBp ||
           op.atom == kSp;
  });
}

bool IsInCallersFrame(const Frame& frame, const Location& location) {
  const std::optional<Term> address = AddressOf(location, 1);
  if (!address || !frame.BaseIsCfa()) return false;
  const Graph::Direct place = frame.graph().Peel(*address);
  const Graph::Direct caller = frame.graph().Peel(frame.Cfa());
  return place.base == caller.base && place.offset >= caller.offset;
}

Location Locate(const Frame& frame, const DwarfExpression& expression) {
  return Machine(frame).Locate(expression);
}

Term ComputeWord(const Frame& frame, const DwarfExpression& expression) {
  const Location location = Locate(frame, expression);
  if (location.pieces.size() != 1) return frame.graph().Missing(v1::MISSING_REASON_UNSUPPORTED);
  return location.pieces[0].term;
}

Location LocateVariable(const Frame& frame, Dwarf_Die variable) {
  return Machine(frame).LocateVariable(variable);
}

}  // namespace tracerd::symbols::values
