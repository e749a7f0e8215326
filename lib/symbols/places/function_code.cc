#include "lib/symbols/places/function_code.h"

#include <algorithm>

namespace tracerd::symbols {
namespace {

using arch::Flow;
using arch::Instruction;

bool FallsThrough(const Instruction& instruction) {
  return instruction.flow == Flow::kNext || instruction.flow == Flow::kBranch ||
         instruction.flow == Flow::kCall || instruction.flow == Flow::kIndirectCall;
}

}  // namespace

FunctionCode::FunctionCode(const ElfFile& file, uint64_t entry, std::vector<AddressRange> ranges)
    : entry_(entry), ranges_(std::move(ranges)) {
  std::ranges::sort(ranges_);
  uint64_t at = 0;
  for (const AddressRange& range : ranges_) {
    at = std::max(at, range.begin);
    for (std::string_view bytes = file.IsCode(at) ? file.BytesAt(at) : ""; at < range.end;) {
      const std::optional<Instruction> instruction = arch::Decode(bytes, at);
      if (!instruction) {
        complete_ = false;
        break;
      }
      instructions_.push_back(*instruction);
      if (instruction->jumps()) targets_.insert(instruction->target);
      bytes.remove_prefix(instruction->length);
      at = instruction->end();
    }
  }
  bool reached = true;
  for (const Instruction& instruction : instructions_) {
    reached |= IsJumpTarget(instruction.address) || instruction.address == entry_;
    if (!reached && instruction.does_nothing) continue;  // padding
    if (!reached) orphans_.push_back(instruction.address);
    reached = FallsThrough(instruction);
  }
}

bool FunctionCode::Holds(uint64_t address) const {
  return std::ranges::any_of(ranges_,
                             [&](const AddressRange& range) { return range.Holds(address); });
}

const Instruction* FunctionCode::Covering(uint64_t address) const {
  const auto after = std::ranges::upper_bound(instructions_, address, {}, &Instruction::address);
  if (after == instructions_.begin() || address >= std::prev(after)->end()) return nullptr;
  return &*std::prev(after);
}

const Instruction* FunctionCode::At(uint64_t address) const {
  const Instruction* found = Covering(address);
  return found != nullptr && found->address == address ? found : nullptr;
}

const Instruction* FunctionCode::Before(const Instruction& instruction) const {
  return Covering(instruction.address - 1);
}

std::vector<uint64_t> FunctionCode::Successors(const Instruction& instruction) const {
  if (instruction.flow == Flow::kIndirectJump) return orphans_;
  std::vector<uint64_t> next;
  if (instruction.jumps()) next.push_back(instruction.target);
  if (FallsThrough(instruction)) next.push_back(instruction.end());
  return next;
}

void FunctionCode::Explore(std::vector<uint64_t> starts,
                           const std::function<bool(const Instruction&)>& visit) const {
  std::vector<bool> seen(instructions_.size());
  while (!starts.empty()) {
    const Instruction* instruction = At(starts.back());
    starts.pop_back();
    if (instruction == nullptr || seen[instruction - instructions_.data()]) continue;
    seen[instruction - instructions_.data()] = true;
    if (!visit(*instruction)) continue;
    for (const uint64_t next : Successors(*instruction)) starts.push_back(next);
  }
}

}  // namespace tracerd::symbols
