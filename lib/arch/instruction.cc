#include "lib/arch/instruction.h"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <span>

namespace tracerd::arch {
namespace {

using Operands = std::span<const ZydisDecodedOperand>;

const ZydisDecoder& Decoder() {
  static const ZydisDecoder decoder = [] {
    ZydisDecoder made;
    ZydisDecoderInit(&made, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return made;
  }();
  return decoder;
}

bool IsRegister(const ZydisDecodedOperand& operand, ZydisRegister wanted) {
  return operand.type == ZYDIS_OPERAND_TYPE_REGISTER && operand.reg.value == wanted;
}

bool IsWritten(const ZydisDecodedOperand& operand) {
  return (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
}

ZydisRegister WrittenRegister(const ZydisDecodedOperand& operand) {
  if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER || !IsWritten(operand)) {
    return ZYDIS_REGISTER_NONE;
  }
  return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value);
}

std::optional<Register> General(ZydisRegister whole) {
  constexpr Register kFirstEight[] = {Register::kAx, Register::kCx, Register::kDx, Register::kBx,
                                      Register::kSp, Register::kBp, Register::kSi, Register::kDi};
  if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15) return std::nullopt;
  const size_t number = whole - ZYDIS_REGISTER_RAX;
  return number < std::size(kFirstEight) ? kFirstEight[number] : static_cast<Register>(number);
}

std::optional<RegisterCopy> CopyOf(const ZydisDecodedInstruction& decoded, Operands operands) {
  if (decoded.mnemonic != ZYDIS_MNEMONIC_MOV || decoded.operand_width < 32 ||
      operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER ||
      operands[1].type != ZYDIS_OPERAND_TYPE_REGISTER) {
    return std::nullopt;
  }
  const std::optional<Register> from =
      General(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operands[1].reg.value));
  if (!from) return std::nullopt;
  return RegisterCopy{*from, static_cast<uint8_t>(decoded.operand_width / 8)};
}

Flow FlowOf(const ZydisDecodedInstruction& decoded) {
  const bool direct = decoded.raw.imm[0].is_relative != 0;
  switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
      return direct ? Flow::kJump : Flow::kIndirectJump;
    case ZYDIS_MNEMONIC_CALL:
      return direct ? Flow::kCall : Flow::kIndirectCall;
    case ZYDIS_MNEMONIC_RET:
      return Flow::kReturn;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
      return Flow::kTrap;
    default:
      return direct ? Flow::kBranch : Flow::kNext;
  }
}

bool HasRefusedPrefix(const ZydisDecodedInstruction& decoded, Flow flow) {
  constexpr uint8_t kLock = 0xf0;
  constexpr uint8_t kOperandSize = 0x66;
  constexpr uint8_t kSegments[] = {0x26, 0x2e, 0x36, 0x3e};
  const bool direct = flow == Flow::kJump || flow == Flow::kBranch || flow == Flow::kCall;
  return std::any_of(decoded.raw.prefixes, decoded.raw.prefixes + decoded.raw.prefix_count,
                     [&](const auto& prefix) {
                       return prefix.value == kLock || (direct && prefix.value == kOperandSize) ||
                              std::ranges::count(kSegments, prefix.value) != 0;
                     });
}

bool IsSystemInstruction(const ZydisDecodedInstruction& decoded, Operands operands) {
  if ((decoded.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) != 0) return true;
  if (!operands.empty() && IsRegister(operands[0], ZYDIS_REGISTER_SS)) return true;
  switch (decoded.meta.category) {
    case ZYDIS_CATEGORY_INTERRUPT:
    case ZYDIS_CATEGORY_IO:
    case ZYDIS_CATEGORY_IOSTRINGOP:
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_SYSRET:
      return true;
    default:
      break;
  }
  constexpr ZydisMnemonic kOthers[] = {
      ZYDIS_MNEMONIC_PUSHF, ZYDIS_MNEMONIC_PUSHFQ, ZYDIS_MNEMONIC_POPF,
      ZYDIS_MNEMONIC_POPFQ, ZYDIS_MNEMONIC_CLI,    ZYDIS_MNEMONIC_STI,
      ZYDIS_MNEMONIC_IRETD, ZYDIS_MNEMONIC_IRETQ,  ZYDIS_MNEMONIC_XBEGIN};
  return decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
         std::ranges::count(kOthers, decoded.mnemonic) != 0;
}

Hazard HazardOf(const ZydisDecodedInstruction& decoded, Operands operands, Flow flow) {
  constexpr auto kRepeats = ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;
  if (flow == Flow::kTrap || IsSystemInstruction(decoded, operands)) return Hazard::kSystem;
  if (decoded.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY) return Hazard::kVector;
  if (HasRefusedPrefix(decoded, flow)) return Hazard::kPrefix;
  return (decoded.attributes & kRepeats) != 0 ? Hazard::kRepeated : Hazard::kNone;
}

std::optional<MemoryOperand> MemoryOf(Operands visible, uint64_t next_address) {
  using Base = MemoryOperand::Base;
  const auto found = std::ranges::find(visible, ZYDIS_OPERAND_TYPE_MEMORY,  //
                                       &ZydisDecodedOperand::type);
  if (found == visible.end()) return std::nullopt;
  MemoryOperand memory{.indexed = found->mem.index != ZYDIS_REGISTER_NONE,
                       .accessed = found->mem.type != ZYDIS_MEMOP_TYPE_AGEN,
                       .displacement = found->mem.disp.value};
  if (found->mem.base == ZYDIS_REGISTER_RSP) memory.base = Base::kStackPointer;
  if (found->mem.base == ZYDIS_REGISTER_RBP) memory.base = Base::kFramePointer;
  if (found->mem.base == ZYDIS_REGISTER_NONE) memory.base = Base::kAbsolute;
  memory.fixed = found->mem.base == ZYDIS_REGISTER_NONE && found->mem.segment != ZYDIS_REGISTER_FS;
  if (found->mem.base == ZYDIS_REGISTER_RIP) {
    memory.base = Base::kAbsolute;
    memory.displacement = static_cast<int64_t>(next_address + memory.displacement);
  }
  return memory;
}

void SetStackEffect(const ZydisDecodedInstruction& decoded, Operands operands, Instruction& out) {
  const ZydisMnemonic mnemonic = decoded.mnemonic;
  const bool on_stack_pointer = !operands.empty() && IsRegister(operands[0], ZYDIS_REGISTER_RSP);
  if (out.flow != Flow::kNext) return;
  if (mnemonic == ZYDIS_MNEMONIC_PUSH || (mnemonic == ZYDIS_MNEMONIC_POP && !on_stack_pointer)) {
    out.stack_growth = decoded.operand_width / (mnemonic == ZYDIS_MNEMONIC_PUSH ? 8 : -8);
  } else if ((mnemonic == ZYDIS_MNEMONIC_SUB || mnemonic == ZYDIS_MNEMONIC_ADD) &&
             on_stack_pointer && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
    const int64_t amount = operands[1].imm.value.s;
    out.stack_growth = static_cast<int32_t>(mnemonic == ZYDIS_MNEMONIC_SUB ? amount : -amount);
  } else if (mnemonic == ZYDIS_MNEMONIC_LEAVE) {
    out.stack_effect = StackEffect::kLeaveFrame;
  } else if (mnemonic == ZYDIS_MNEMONIC_MOV && IsRegister(operands[0], ZYDIS_REGISTER_RBP) &&
             IsRegister(operands[1], ZYDIS_REGISTER_RSP)) {
    out.stack_effect = StackEffect::kSaveFrame;
  } else if (std::ranges::count(operands, ZYDIS_REGISTER_RSP, WrittenRegister) != 0) {
    out.stack_effect = StackEffect::kUnknown;
  }
}

}  // namespace

std::optional<Instruction> Decode(std::string_view code, uint64_t address) {
  ZydisDecodedInstruction decoded;
  ZydisDecodedOperand storage[ZYDIS_MAX_OPERAND_COUNT];
  if (!ZYAN_SUCCESS(
          ZydisDecoderDecodeFull(&Decoder(), code.data(), code.size(), &decoded, storage))) {
    return std::nullopt;
  }
  const Operands operands(storage, decoded.operand_count);
  Instruction out{.address = address,
                  .operation = static_cast<uint16_t>(decoded.mnemonic),
                  .length = decoded.length,
                  .flow = FlowOf(decoded)};
  const bool direct = out.jumps() || out.flow == Flow::kCall;
  if (direct) out.target = out.end() + decoded.raw.imm[0].value.s;
  if (!direct) out.immediate = decoded.raw.imm[0].value.u;
  out.hazard = HazardOf(decoded, operands, out.flow);
  out.untracked = (decoded.attributes & ZYDIS_ATTRIB_HAS_NOTRACK) != 0;
  const bool nop = decoded.mnemonic == ZYDIS_MNEMONIC_NOP;
  out.does_nothing = nop || decoded.mnemonic == ZYDIS_MNEMONIC_ENDBR64;
  out.emulated =
      direct || (nop && decoded.length == 1) ||
      (decoded.mnemonic == ZYDIS_MNEMONIC_PUSH && operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER);
  if (out.does_nothing) return out;

  out.memory = MemoryOf(operands.first(decoded.operand_count_visible), out.end());
  SetStackEffect(decoded, operands, out);
  for (const ZydisDecodedOperand& operand : operands) {
    out.writes_memory |= operand.type == ZYDIS_OPERAND_TYPE_MEMORY && IsWritten(operand);
    if (const auto written = General(WrittenRegister(operand))) {
      out.written_registers |= 1 << static_cast<int>(*written);
    }
  }
  out.copy = CopyOf(decoded, operands);
  out.may_trap =
      decoded.mnemonic == ZYDIS_MNEMONIC_DIV || decoded.mnemonic == ZYDIS_MNEMONIC_IDIV ||
      decoded.mnemonic == ZYDIS_MNEMONIC_XLAT || decoded.meta.category == ZYDIS_CATEGORY_STRINGOP;
  return out;
}

std::string_view Describe(Hazard hazard) {
  switch (hazard) {
    case Hazard::kPrefix:
      return "has a lock or segment prefix, which the kernel cannot probe";
    case Hazard::kVector:
      return "is an AVX instruction, which the kernel may misread and so run wrongly";
    case Hazard::kRepeated:
      return "repeats, and would report once for each element";
    case Hazard::kSystem:
      return "traps or enters the kernel, which cannot be done under a probe";
    case Hazard::kNone:
      break;
  }
  return "can be probed";
}

}  // namespace tracerd::arch
