#include "lib/symbols/places/exits.h"

#include <algorithm>

namespace tracerd::symbols {
namespace {

using arch::Flow;
using arch::Instruction;
using Base = arch::MemoryOperand::Base;

constexpr size_t kMaxParts = 16;
constexpr int kInstructionsOfDispatch = 6;

// Programs often bring their own allocator, which the loader then binds in place of a library's.
constexpr std::string_view kOftenReplaced[] = {"malloc", "calloc", "realloc", "free"};

// Whether a table's first entry, a pointer or a distance, leads to the middle of the function.
bool IsLabelTable(Program& program, const FunctionCode& code, uint64_t table) {
  const ElfFile& elf = *program.binary().elf();
  if (elf.IsCode(table)) return false;
  const auto is_label = [&](uint64_t address) {
    return address != code.entry() && code.At(address) != nullptr;
  };
  const auto& pointers = program.binary().loaded_pointers();
  if (const auto found = pointers.find(table); found != pointers.end()) {
    return is_label(found->second.address);
  }
  return is_label(ByteCursor(elf.BytesAt(table)).Read<uint64_t>()) ||
         is_label(table + ByteCursor(elf.BytesAt(table)).Read<int32_t>());
}

// Whether an indirect jump is that of a `switch` or a computed `goto`, and so no tail call.
bool StaysInside(Program& program, const FunctionCode& code, const Instruction& jump) {
  if (jump.untracked || !program.IsFrameless(jump.address).value_or(true)) return true;
  const Instruction* load = &jump;
  for (int i = 0; load != nullptr && !(load->memory && load->memory->indexed); ++i) {
    load = i < kInstructionsOfDispatch ? code.Before(*load) : nullptr;
    if (load != nullptr && (load->flow != Flow::kNext || load->stack_growth < 0)) return false;
  }
  if (load == nullptr) return false;
  if (load->memory->base == Base::kAbsolute && load->memory->displacement != 0) {
    return IsLabelTable(program, code, load->memory->displacement);
  }
  // The table's address is in a register. The nearest that was taken before is the likely one.
  const auto takes_address = [](const Instruction& at) {
    return at.memory && at.memory->base == Base::kAbsolute && !at.memory->accessed &&
           !at.memory->indexed;
  };
  const auto takes_table = [&](const Instruction& at) {
    return takes_address(at) && IsLabelTable(program, code, at.memory->displacement);
  };
  for (const Instruction* at = load; at != nullptr && at->flow != Flow::kBranch;
       at = code.Before(*at)) {
    if (at != &jump && at->flow != Flow::kNext) break;
    if (takes_address(*at)) return takes_table(*at);
  }
  return std::ranges::any_of(code.instructions(), takes_table);
}

Exit TailCall(Program& program, const Instruction& jump) {
  Exit exit{.kind = Exit::Kind::kTailCall, .instruction = &jump, .target = jump.target};
  if (const std::optional<LoadedPointer> import = ImportUsedBy(program, jump)) {
    exit.import = import->symbol;
    exit.target = std::ranges::count(kOftenReplaced, import->symbol) == 0 ? import->address : 0;
  }
  const Symbol* symbol = program.symbols().StartingAt(exit.target);
  const std::string_view name = symbol != nullptr ? symbol->name : "";
  if (name == "__x86_return_thunk" && jump.flow == Flow::kJump) exit.kind = Exit::Kind::kReturn;
  // A retpoline's `ret` is the jump itself.
  if (exit.target == 0 || name.starts_with("__x86_indirect_thunk") ||
      name.starts_with("__llvm_retpoline")) {
    exit.kind = Exit::Kind::kTailCallOut;
  }
  return exit;
}

}  // namespace

std::optional<LoadedPointer> ImportUsedBy(Program& program, const Instruction& instruction) {
  const ElfFile& elf = *program.binary().elf();
  std::optional<Instruction> jump = instruction;
  if (instruction.target != 0) {
    const std::string_view section = elf.SectionHolding(instruction.target).name;
    if (!section.starts_with(".plt") && section != ".iplt") return std::nullopt;
    jump = arch::Decode(elf.BytesAt(instruction.target), instruction.target);
    if (jump && jump->does_nothing) jump = arch::Decode(elf.BytesAt(jump->end()), jump->end());
  }
  // Elsewhere, a pointer is a variable that the program may change.
  if (!jump || !jump->memory || jump->memory->base != Base::kAbsolute || jump->memory->indexed ||
      !elf.SectionHolding(jump->memory->displacement).name.starts_with(".got")) {
    return LoadedPointer{};
  }
  const auto& pointers = program.binary().loaded_pointers();
  const auto found = pointers.find(jump->memory->displacement);
  return found != pointers.end() ? found->second : LoadedPointer{};
}

std::optional<std::vector<Exit>> ExitsOf(Program& program, const FunctionCode& code) {
  std::vector<Exit> exits;
  std::vector<const FunctionCode*> parts = {&code};
  const auto is_inside = [&](uint64_t address) {
    return std::ranges::any_of(parts,
                               [&](const FunctionCode* part) { return part->Holds(address); });
  };
  for (size_t i = 0; i < parts.size(); ++i) {
    const FunctionCode& part = *parts[i];
    if (!part.complete() || parts.size() > kMaxParts) return std::nullopt;
    for (const Instruction& at : part.instructions()) {
      if (at.flow == Flow::kReturn) exits.push_back({.instruction = &at});
      if (at.flow == Flow::kIndirectJump && !StaysInside(program, part, at)) {
        exits.push_back(TailCall(program, at));
      }
      if (!at.jumps() || is_inside(at.target)) continue;
      // Without symbols, a cold part shows by a jump that is made with the frame still in place.
      const bool in_frame = !program.IsFrameless(at.address).value_or(true);
      // LLVM leaves a block that is never reached empty, at the end, where the next function
      // begins.
      if (in_frame && part.Holds(at.target - 1) && program.IsFrameless(at.target).value_or(true)) {
        continue;
      }
      const FunctionCode* cold = in_frame ? program.CodeAt(at.target) : nullptr;
      if (cold != nullptr) {
        parts.push_back(cold);
      } else {
        exits.push_back(TailCall(program, at));
      }
    }
  }
  return exits;
}

}  // namespace tracerd::symbols
