// A stack as the kernel captured it, copied out of its ring.

#pragma once

#include <linux/perf_event.h>

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "daemon/stacks/piece_cache.h"
#include "lib/perf/sample.h"

namespace tracerd::stacks {

// The general registers and the instruction pointer, as a mask of PERF_REG_X86_ bits.
inline constexpr uint64_t kUnwindRegisters = 0xff01ff;

inline constexpr perf::SampleLayout kTwinLayout = {
    .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
                   PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW |
                   PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
    .user_registers = kUnwindRegisters};

struct RawStack {
  std::vector<uint64_t> kernel;                       // innermost first
  std::optional<uint64_t> user_ip;                    // unless the thread has no user part
  std::optional<std::array<uint64_t, 17>> registers;  // by their DWARF numbers
  std::vector<Piece> memory;                          // from the stack pointer up

  static RawStack Of(const perf::Sample& sample, const perf::SampleLayout& layout,
                     PieceCache& pieces);

  // Only what names the innermost frame.
  RawStack Leaf() const;

  std::optional<uint64_t> StackPointer() const;

  // As if it shared no piece.
  size_t bytes() const {
    return sizeof *this + kernel.size() * sizeof(uint64_t) + memory.size() * kPieceBytes;
  }
};

}  // namespace tracerd::stacks
