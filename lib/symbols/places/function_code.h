// The decoded instructions of one function, and the ways through them.

#pragma once

#include <functional>
#include <set>
#include <span>
#include <vector>

#include "lib/arch/instruction.h"
#include "lib/symbols/files/elf_file.h"
#include "lib/symbols/files/runtime_tables.h"

namespace tracerd::symbols {

// Decodes each range from its start, as compilers put no data among x86-64 instructions.
class FunctionCode {
 public:
  FunctionCode(const ElfFile& file, uint64_t entry, std::vector<AddressRange> ranges);

  uint64_t entry() const { return entry_; }
  std::span<const arch::Instruction> instructions() const { return instructions_; }  // by address

  // False if some bytes were no instruction, so that those after them are unknown.
  bool complete() const { return complete_; }

  bool Holds(uint64_t address) const;
  bool IsJumpTarget(uint64_t address) const { return targets_.contains(address); }

  // Each may give null.
  const arch::Instruction* At(uint64_t address) const;
  const arch::Instruction* Covering(uint64_t address) const;
  const arch::Instruction* Before(const arch::Instruction& instruction) const;

  // An indirect jump is taken to reach every instruction that nothing else leads to.
  std::vector<uint64_t> Successors(const arch::Instruction& instruction) const;

  // Visits once each instruction that can be reached from `starts`, without going on from those for
  // which `visit` returns false.
  void Explore(std::vector<uint64_t> starts,
               const std::function<bool(const arch::Instruction&)>& visit) const;

 private:
  uint64_t entry_;
  std::vector<AddressRange> ranges_;
  std::vector<arch::Instruction> instructions_;
  std::set<uint64_t> targets_;
  std::vector<uint64_t> orphans_;
  bool complete_ = true;
};

}  // namespace tracerd::symbols
