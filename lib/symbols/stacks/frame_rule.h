// How to get from a frame to its caller's: one row of an unwind table, compiled so that following
// it needs no libdw.

#pragma once

#include <elfutils/libdw.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace tracerd::symbols {

// By their DWARF numbers. The last is the instruction pointer, and the column of return addresses.
using Registers = std::array<uint64_t, 17>;
inline constexpr size_t kFramePointer = 6;
inline constexpr size_t kStackPointer = 7;
inline constexpr size_t kInstructionPointer = 16;

// The part of a stack that was copied.
struct StackMemory {
  uint64_t start = 0;
  std::string_view bytes;

  std::optional<uint64_t> Read(uint64_t address) const;
};

enum class Step {
  kDone,
  kOutermost,   // there is no caller
  kBeyondCopy,  // the caller's frame was not copied
  kUnknowable,
};

class FrameRule {
 public:
  // Nothing if the table has no row for that link-time address.
  static std::optional<FrameRule> FromTable(Dwarf_CFI* table, uint64_t address);

  // For code that has no table.
  static FrameRule ByFramePointer();
  static FrameRule ByStackPointer(int64_t pushed_bytes);
  static FrameRule Outermost();

  // Whether the "caller" was interrupted by a signal, and so is at an instruction, not after one.
  bool is_signal_frame() const { return is_signal_frame_; }

  // Turns a frame's registers into its caller's.
  Step Apply(const StackMemory& memory, Registers& registers) const;

 private:
  // At `offset` from the frame's address, unless there is an expression.
  struct Saved {
    size_t number = 0;
    int64_t offset = 0;
    std::vector<Dwarf_Op> expression;
  };

  void AddSaved(Dwarf_Frame* frame, size_t number);

  size_t base_ = kStackPointer;
  int64_t offset_ = 0;
  std::vector<Dwarf_Op> expression_;  // for the frame's address, in place of the two above
  std::vector<Saved> saved_;
  bool is_outermost_ = false;
  bool is_signal_frame_ = false;
};

}  // namespace tracerd::symbols
