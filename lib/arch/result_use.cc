#include "lib/arch/result_use.h"

#include <Zydis/Zydis.h>

#include <set>
#include <span>
#include <vector>

#include "lib/arch/instruction.h"

namespace tracerd::arch {
namespace {

constexpr size_t kMaxInstructions = 2048;

struct Access {
  bool reads = false;
  bool writes = false;
};

bool IsResult(ZydisRegister reg) {
  return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) == ZYDIS_REGISTER_RAX;
}

// Idioms that name the register but do not depend on it, such as clang's `push %rax` for alignment.
bool IgnoresValue(ZydisMnemonic mnemonic, std::span<const ZydisDecodedOperand> operands) {
  if (mnemonic == ZYDIS_MNEMONIC_PUSH) return operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER;
  if (operands.size() < 2 || operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER) return false;
  if (operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
    return mnemonic == ZYDIS_MNEMONIC_OR && operands[1].imm.value.s == -1;
  }
  return operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
         operands[0].reg.value == operands[1].reg.value &&
         (mnemonic == ZYDIS_MNEMONIC_XOR || mnemonic == ZYDIS_MNEMONIC_SUB ||
          mnemonic == ZYDIS_MNEMONIC_SBB);
}

Access AccessOf(std::string_view code) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction decoded;
  ZydisDecodedOperand storage[ZYDIS_MAX_OPERAND_COUNT];
  Access access;
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &decoded, storage)))
    return access;
  const std::span<const ZydisDecodedOperand> operands(storage, decoded.operand_count);
  for (const ZydisDecodedOperand& operand : operands) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
      access.reads |= IsResult(operand.mem.base) || IsResult(operand.mem.index);
    } else if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && IsResult(operand.reg.value)) {
      access.reads |= (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
      access.writes |= (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    }
  }
  access.reads &= !IgnoresValue(decoded.mnemonic, operands);
  return access;
}

// Follows every direct path from `start`, also into calls, for as long as `visit` returns true.
void Explore(const CodeReader& code, uint64_t start,
             const std::function<bool(const Instruction&, Access)>& visit) {
  std::set<uint64_t> seen;
  for (std::vector<uint64_t> pending = {start};
       !pending.empty() && seen.size() < kMaxInstructions;) {
    const uint64_t address = pending.back();
    pending.pop_back();
    const std::optional<Instruction> at = Decode(code(address), address);
    if (!at || !seen.insert(address).second) continue;
    if (!visit(*at, at->does_nothing ? Access{} : AccessOf(code(address)))) continue;
    if (at->jumps() || at->flow == Flow::kCall) pending.push_back(at->target);
    if (at->flow == Flow::kNext || at->flow == Flow::kBranch || at->flow == Flow::kCall)
      pending.push_back(at->end());
  }
}

}  // namespace

ResultUse UseOfResult(const CodeReader& code, uint64_t address) {
  ResultUse use;
  Explore(code, address, [&](const Instruction& at, Access access) {
    use.read |= access.reads;
    use.returned |= at.flow == Flow::kReturn;
    return !use.read && !access.writes && at.flow != Flow::kCall;
  });
  return use;
}

bool ChangesResultRegister(const CodeReader& code, uint64_t entry) {
  bool changes = false;
  Explore(code, entry, [&](const Instruction& at, Access access) {
    changes |= access.writes || at.flow == Flow::kIndirectCall || at.flow == Flow::kIndirectJump;
    return !changes;
  });
  return changes;
}

}  // namespace tracerd::arch
