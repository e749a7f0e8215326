#include "daemon/stacks/raw_stack.h"

#include <asm/perf_regs.h>

#include <algorithm>
#include <bit>

#include "lib/base/bytes.h"

namespace tracerd::stacks {
namespace {

constexpr std::array<int, 17> kByDwarfNumber = {
    PERF_REG_X86_AX,  PERF_REG_X86_DX,  PERF_REG_X86_CX,  PERF_REG_X86_BX,  PERF_REG_X86_SI,
    PERF_REG_X86_DI,  PERF_REG_X86_BP,  PERF_REG_X86_SP,  PERF_REG_X86_R8,  PERF_REG_X86_R9,
    PERF_REG_X86_R10, PERF_REG_X86_R11, PERF_REG_X86_R12, PERF_REG_X86_R13, PERF_REG_X86_R14,
    PERF_REG_X86_R15, PERF_REG_X86_IP};
constexpr size_t kDwarfStackPointer = 7;

}  // namespace

RawStack RawStack::Of(const perf::Sample& sample, const perf::SampleLayout& layout,
                      PieceCache& pieces) {
  RawStack stack;
  uint64_t context = 0;
  for (ByteCursor chain(sample.callchain); !chain.rest().empty();) {
    const auto word = chain.Read<uint64_t>();
    if (word >= PERF_CONTEXT_MAX) {
      context = word;
    } else if (context == PERF_CONTEXT_KERNEL) {
      stack.kernel.push_back(word);
    }
  }
  if (sample.user_ip != 0) stack.user_ip = sample.user_ip;
  if (sample.user_abi != PERF_SAMPLE_REGS_ABI_64 ||
      (layout.user_registers & kUnwindRegisters) != kUnwindRegisters) {
    return stack;
  }
  std::ranges::transform(kByDwarfNumber, stack.registers.emplace().begin(), [&](int bit) {
    const size_t before = std::popcount(layout.user_registers & ((uint64_t{1} << bit) - 1));
    return Load<uint64_t>(sample.user_registers.data() + before * sizeof(uint64_t));
  });
  stack.memory = pieces.Cut((*stack.registers)[kDwarfStackPointer], sample.user_stack);
  return stack;
}

RawStack RawStack::Leaf() const {
  constexpr size_t kKernelFrames = 4;  // the first may only deliver a tracepoint
  return {.kernel = {kernel.data(), kernel.data() + std::min(kernel.size(), kKernelFrames)},
          .user_ip = user_ip};
}

std::optional<uint64_t> RawStack::StackPointer() const {
  return registers ? std::optional((*registers)[kDwarfStackPointer]) : std::nullopt;
}

}  // namespace tracerd::stacks
