#include "lib/symbols/places/cheap_sites.h"

#include <algorithm>

#include "lib/symbols/places/exits.h"

namespace tracerd::symbols {
namespace {

using arch::Flow;
using arch::Instruction;
using arch::Register;
using Base = arch::MemoryOperand::Base;

constexpr int kMaxInstructions = 24;
constexpr size_t kSp = static_cast<size_t>(Register::kSp);
constexpr size_t kGeneralRegisters = static_cast<size_t>(Register::kIp);

// What each general register holds now, in terms of one at the plain site.
struct Content {
  size_t origin = 0;
  int64_t added = 0;
  uint32_t bytes = 8;
};
using Contents = std::array<std::optional<Content>, kGeneralRegisters>;

void Apply(const Instruction& at, Contents& contents) {
  std::optional<Content> copied;
  if (at.copy && (copied = contents[static_cast<size_t>(at.copy->from)])) {
    copied->bytes = std::min<uint32_t>(copied->bytes, at.copy->bytes);
  }
  std::optional<Content> stack = contents[kSp];
  for (size_t i = 0; i < contents.size(); ++i) {
    if ((at.written_registers >> i & 1) != 0) contents[i] = copied;
  }
  const bool known = at.stack_effect == arch::StackEffect::kAdjust ||
                     at.stack_effect == arch::StackEffect::kSaveFrame;
  if (stack) stack->added -= at.stack_growth;
  contents[kSp] = known ? stack : std::nullopt;
}

bool IsHarmless(const Instruction& at, bool has_frame_pointer) {
  if (at.flow != Flow::kNext || at.hazard == arch::Hazard::kSystem || at.may_trap) return false;
  if (!at.memory || !at.memory->accessed) return !at.writes_memory;
  if (at.memory->indexed) return false;
  return at.memory->base == Base::kStackPointer ||
         (at.memory->base == Base::kFramePointer && has_frame_pointer) ||
         (at.memory->base == Base::kAbsolute && !at.writes_memory && !at.memory->fixed);
}

// A `switch` may enter the function anywhere, as its table is not read.
bool HasUnknownLabels(Program& program, const FunctionCode& code) {
  const auto indirect = [](const Instruction& at) { return at.flow == Flow::kIndirectJump; };
  if (std::ranges::none_of(code.instructions(), indirect)) return !code.complete();
  const std::optional<std::vector<Exit>> exits = ExitsOf(program, code);
  return !exits || std::ranges::any_of(code.instructions(), [&](const Instruction& at) {
    return indirect(at) && std::ranges::count(*exits, &at, &Exit::instruction) == 0;
  });
}

// Hand-written functions jump into the middle of their neighbours, as mempcpy does into memmove.
bool IsEnteredFromNearby(Program& program, const FunctionCode& code, AddressRange range) {
  constexpr uint64_t kReach = 2048;
  const Section& section = program.binary().elf()->SectionHolding(range.begin);
  const uint64_t base = section.header.sh_addr;
  const uint64_t middle = range.begin - base;
  const uint64_t last = std::min<uint64_t>(middle + kReach, section.bytes.size());
  const char* bytes = section.bytes.data();
  for (uint64_t end = std::max(middle, kReach + sizeof(int32_t)) - kReach; end <= last; ++end) {
    const uint64_t next = base + end;
    if (!range.Holds(next + Load<int8_t>(bytes + end - 1)) &&
        !range.Holds(next + Load<int32_t>(bytes + end - 4))) {
      continue;
    }
    const FunctionCode* other = code.Holds(next - 1) ? nullptr : program.CodeAt(next - 1);
    const Instruction* jump = other != nullptr ? other->Covering(next - 1) : nullptr;
    if (jump != nullptr && range.Holds(jump->target)) return true;
  }
  return false;
}

void SetWhereabouts(const Contents& contents, uint64_t plain, CheapSite& site) {
  for (size_t holder = 0; holder < contents.size(); ++holder) {
    const std::optional<Content>& content = contents[holder];
    if (!content) continue;
    std::optional<Whereabouts>& best = site.registers[content->origin];
    if (!best || content->bytes > best->bytes || holder == content->origin) {
      best = {static_cast<Register>(holder), -content->added, content->bytes};
    }
  }
  site.registers[static_cast<size_t>(Register::kIp)] = {Register::kIp,
                                                        static_cast<int64_t>(plain - site.address)};
}

}  // namespace

bool IsEmulated(Program& program, uint64_t address) {
  if (program.kernel()) return false;
  const auto instruction = arch::Decode(program.binary().elf()->BytesAt(address), address);
  return instruction && instruction->emulated;
}

std::optional<CheapSite> FindCheapSite(Program& program, uint64_t address) {
  const FunctionCode* code = program.kernel() ? nullptr : program.CodeAt(address);
  const Instruction* at = code != nullptr ? code->At(address) : nullptr;
  if (at == nullptr || at->emulated) return std::nullopt;
  const bool has_frame_pointer = program.HasFramePointer(address);
  CheapSite site;
  Contents contents;
  for (size_t i = 0; i < contents.size(); ++i) contents[i] = Content{i};
  for (int count = 0; !at->emulated; ++count) {
    const bool bp_kept = contents[static_cast<size_t>(Register::kBp)].has_value();
    if (count == kMaxInstructions || !IsHarmless(*at, has_frame_pointer && bp_kept)) {
      return std::nullopt;
    }
    if (at->writes_memory) {
      const bool in_new_frame = address == code->entry() && contents[kSp] &&
                                at->memory->base == Base::kStackPointer &&
                                at->memory->displacement + contents[kSp]->added < 0;
      site.stored |= !in_new_frame;
    }
    Apply(*at, contents);
    at = code->At(at->end());
    if (at == nullptr || code->IsJumpTarget(at->address)) return std::nullopt;
  }
  // A jump that leaves may be the site of the same call's return, which has to come after.
  const bool leaves =
      at->jumps() && !code->Holds(at->target) && program.IsFrameless(at->address).value_or(true);
  if (leaves || at->hazard != arch::Hazard::kNone || HasUnknownLabels(program, *code) ||
      IsEnteredFromNearby(program, *code, {address + 1, at->address + 1})) {
    return std::nullopt;
  }
  site.address = at->address;
  SetWhereabouts(contents, address, site);
  return site;
}

}  // namespace tracerd::symbols
