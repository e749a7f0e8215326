// x86-64 instructions, in the terms that placing a probe needs.

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "lib/arch/registers.h"

namespace tracerd::arch {

enum class Flow : uint8_t {
  kNext,
  kJump,
  kBranch,  // to the target or to the next instruction
  kIndirectJump,
  kCall,
  kIndirectCall,
  kReturn,
  kTrap,  // never completes: ud2, hlt, int3
};

// What stops a uprobe from sitting on an instruction.
enum class Hazard : uint8_t {
  kNone,
  kPrefix,    // the kernel refuses LOCK and segment prefixes
  kVector,    // it misreads VEX and EVEX opcodes, and would emulate some as jumps
  kRepeated,  // a string instruction would trap once for each element
  kSystem,    // it traps, is privileged, enters the kernel or shows the trap flag
};

// How an instruction changes the stack pointer.
enum class StackEffect : uint8_t {
  kAdjust,      // by `stack_growth`, which may be zero
  kSaveFrame,   // mov %rsp,%rbp
  kLeaveFrame,  // leave
  kUnknown,
};

struct MemoryOperand {
  enum class Base : uint8_t { kAbsolute, kStackPointer, kFramePointer, kOther };

  Base base = Base::kOther;
  bool indexed = false;
  bool accessed = false;     // false for `lea`
  bool fixed = false;        // at a bare number: not relative to %rip or to a segment
  int64_t displacement = 0;  // for kAbsolute the address, also where it is relative to %rip
};

// A `mov` from one general register to another.
struct RegisterCopy {
  Register from = Register::kAx;
  uint8_t bytes = 0;
};

struct Instruction {
  uint64_t address = 0;
  uint64_t target = 0;  // of a direct jump, branch or call
  uint64_t immediate = 0;
  std::optional<MemoryOperand> memory;
  std::optional<RegisterCopy> copy;
  int32_t stack_growth = 0;
  uint16_t written_registers = 0;  // a bit for each general Register
  uint16_t operation = 0;          // equal for instructions with the same mnemonic
  uint8_t length = 0;
  Flow flow = Flow::kNext;
  Hazard hazard = Hazard::kNone;
  StackEffect stack_effect = StackEffect::kAdjust;
  bool emulated = false;      // a uprobe on it needs no single step, and costs a tenth as much
  bool does_nothing = false;  // nop or endbr64
  bool writes_memory = false;
  bool may_trap = false;   // other than through `memory`: a division, or a string instruction
  bool untracked = false;  // has the `notrack` prefix, which compilers give to a switch's jump

  uint64_t end() const { return address + length; }
  bool jumps() const { return flow == Flow::kJump || flow == Flow::kBranch; }
};

// The instruction at the start of `code`, which is loaded at `address`. Nothing if it is invalid.
std::optional<Instruction> Decode(std::string_view code, uint64_t address);

// Completes "the instruction ...".
std::string_view Describe(Hazard hazard);

}  // namespace tracerd::arch
