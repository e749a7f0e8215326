#include "lib/symbols/stacks/frame_rule.h"

#include <dwarf.h>

#include <cstdlib>
#include <memory>
#include <span>

#include "lib/base/bytes.h"

namespace tracerd::symbols {
namespace {

constexpr int64_t kWordBytes = 8;

std::optional<uint64_t> Combine(uint8_t operation, uint64_t left, uint64_t right) {
  switch (operation) {
    case DW_OP_plus:
      return left + right;
    case DW_OP_minus:
      return left - right;
    case DW_OP_mul:
      return left * right;
    case DW_OP_and:
      return left & right;
    case DW_OP_or:
      return left | right;
    case DW_OP_shl:
      return right < 64 ? left << right : 0;
    case DW_OP_shr:
      return right < 64 ? left >> right : 0;
    case DW_OP_ge:
      return static_cast<int64_t>(left) >= static_cast<int64_t>(right);
    case DW_OP_lt:
      return static_cast<int64_t>(left) < static_cast<int64_t>(right);
    default:
      return std::nullopt;
  }
}

// Runs the expressions that unwind tables use: those of PLTs, signal frames and realigned stacks.
class Machine {
 public:
  Machine(const StackMemory& memory, const Registers& registers)
      : memory_(memory), registers_(registers) {}

  // An expression gives an address, unless it says that it is a value.
  std::optional<uint64_t> Run(std::span<const Dwarf_Op> expression, uint64_t frame, bool load) {
    stack_.clear();
    for (const Dwarf_Op& op : expression) {
      if (op.atom == DW_OP_stack_value || op.atom == DW_OP_regx) load = false;
      if (!Execute(op, frame)) return std::nullopt;
    }
    if (stack_.empty() || (load && !Execute({.atom = DW_OP_deref}, frame))) return std::nullopt;
    return stack_.back();
  }

  Step failure() const { return failure_; }

 private:
  std::optional<uint64_t> Operand(const Dwarf_Op& op, uint64_t frame) const {
    const uint8_t atom = op.atom;
    if (atom == DW_OP_call_frame_cfa) return frame;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) return atom - DW_OP_lit0;
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts) return op.number;
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg16) {
      return registers_[atom - DW_OP_breg0] + op.number;
    }
    if ((atom == DW_OP_bregx || atom == DW_OP_regx) && op.number < registers_.size()) {
      return registers_[op.number] + (atom == DW_OP_bregx ? op.number2 : 0);
    }
    if (atom == DW_OP_dup && !stack_.empty()) return stack_.back();
    return std::nullopt;
  }

  bool Execute(const Dwarf_Op& op, uint64_t frame) {
    std::optional<uint64_t> result = Operand(op, frame);
    if (!result) {
      if (stack_.empty()) return false;
      const uint64_t top = stack_.back();
      stack_.pop_back();
      if (op.atom == DW_OP_drop) return true;
      if (op.atom == DW_OP_stack_value) {
        result = top;
      } else if (op.atom == DW_OP_plus_uconst) {
        result = top + op.number;
      } else if (op.atom == DW_OP_deref) {
        result = memory_.Read(top);
        if (!result) failure_ = Step::kBeyondCopy;
      } else if (!stack_.empty()) {
        result = Combine(op.atom, stack_.back(), top);
        stack_.pop_back();
      }
    }
    if (result) stack_.push_back(*result);
    return result.has_value();
  }

  const StackMemory& memory_;
  const Registers& registers_;
  std::vector<uint64_t> stack_;
  Step failure_ = Step::kUnknowable;
};

}  // namespace

std::optional<uint64_t> StackMemory::Read(uint64_t address) const {
  const uint64_t at = address - start;
  if (at > bytes.size() || bytes.size() - at < kWordBytes) return std::nullopt;
  return Load<uint64_t>(bytes.data() + at);
}

std::optional<FrameRule> FrameRule::FromTable(Dwarf_CFI* table, uint64_t address) {
  Dwarf_Frame* frame = nullptr;
  if (table == nullptr || dwarf_cfi_addrframe(table, address, &frame) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, decltype(&free)> owned(frame, free);
  FrameRule rule;
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (dwarf_frame_info(frame, nullptr, nullptr, &rule.is_signal_frame_) != kInstructionPointer ||
      dwarf_frame_cfa(frame, &ops, &count) != 0 || count == 0) {
    return std::nullopt;
  }
  if (count == 1 && ops->atom == DW_OP_bregx && ops->number < Registers().size()) {
    rule.base_ = ops->number;
    rule.offset_ = static_cast<int64_t>(ops->number2);
  } else {
    rule.expression_.assign(ops, ops + count);
  }
  for (size_t number = 0; number < Registers().size(); ++number) rule.AddSaved(frame, number);
  rule.is_outermost_ = rule.saved_.empty() || rule.saved_.back().number != kInstructionPointer;
  return rule;
}

// A register without a rule is taken to be unchanged: libdw calls rbx undefined by mistake.
void FrameRule::AddSaved(Dwarf_Frame* frame, size_t number) {
  Dwarf_Op room[3];
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (dwarf_frame_register(frame, static_cast<int>(number), room, &ops, &count) != 0 ||
      count == 0) {
    return;
  }
  const bool from_frame = count <= 2 && ops[0].atom == DW_OP_call_frame_cfa;
  const uint8_t last = ops[count - 1].atom;
  if (from_frame && last == DW_OP_stack_value && number == kStackPointer) return;  // as always
  Saved& saved = saved_.emplace_back(Saved{.number = number});
  if (from_frame && last == DW_OP_plus_uconst) {
    saved.offset = static_cast<int64_t>(ops[1].number);
  } else {
    saved.expression.assign(ops, ops + count);
  }
}

FrameRule FrameRule::ByFramePointer() {
  FrameRule rule = ByStackPointer(kWordBytes);
  rule.base_ = kFramePointer;
  rule.saved_.insert(rule.saved_.begin(), {.number = kFramePointer, .offset = -2 * kWordBytes});
  return rule;
}

FrameRule FrameRule::ByStackPointer(int64_t pushed_bytes) {
  FrameRule rule;
  rule.offset_ = pushed_bytes + kWordBytes;
  rule.saved_.push_back({.number = kInstructionPointer, .offset = -kWordBytes});
  return rule;
}

FrameRule FrameRule::Outermost() {
  FrameRule rule;
  rule.is_outermost_ = true;
  return rule;
}

Step FrameRule::Apply(const StackMemory& memory, Registers& registers) const {
  if (is_outermost_) return Step::kOutermost;
  const Registers before = registers;
  Machine machine(memory, before);
  const std::optional<uint64_t> frame =
      expression_.empty() ? before[base_] + offset_ : machine.Run(expression_, 0, false);
  if (!frame) return machine.failure();
  if (*frame < before[kStackPointer] && !is_signal_frame_) return Step::kUnknowable;
  registers[kStackPointer] = *frame;
  for (const Saved& saved : saved_) {
    const bool plain = saved.expression.empty();
    const std::optional<uint64_t> value =
        plain ? memory.Read(*frame + saved.offset) : machine.Run(saved.expression, *frame, true);
    // In an epilogue, a table still names the slots of registers that have been popped.
    if (value) {
      registers[saved.number] = *value;
    } else if (saved.number == kInstructionPointer) {
      return plain ? Step::kBeyondCopy : machine.failure();
    }
  }
  return Step::kDone;
}

}  // namespace tracerd::symbols
