#include "lib/symbols/places/copies.h"

#include <dwarf.h>

#include <algorithm>
#include <set>

#include "lib/symbols/source/entries.h"

namespace tracerd::symbols {
namespace {

// A wrapper has the name of what it wraps: Go's for other conventions and receivers, C++'s deleting
// destructor, and the checking inline functions of _FORTIFY_SOURCE.
bool IsWrapper(Program& program, const CodeCopy& copy) {
  const Symbol* symbol = copy.inlined() ? nullptr : program.symbols().StartingAt(copy.address);
  std::string_view name = symbol != nullptr ? symbol->name : "";
  if (!copy.debug) return name.ends_with(".abi0") || name.ends_with("D0Ev");
  if (copy.inlined()) name = LinkageNameOf(copy.debug->die);
  if (IsMangled(name)) return name.ends_with("D0Ev");
  const unsigned mark = copy.inlined() ? DW_AT_artificial : DW_AT_trampoline;
  Dwarf_Die die = copy.debug->die;
  Dwarf_Attribute attribute;
  bool set = false;
  dwarf_formflag(dwarf_attr_integrate(&die, mark, &attribute), &set);
  return set;
}

// Two calls that were inlined to the same instruction are still two calls.
auto KeyOf(const CodeCopy& copy) {
  const bool inlined = copy.inlined();
  return std::tuple(copy.address, inlined, inlined ? NumberOf(copy.debug->die, DW_AT_call_line) : 0,
                    inlined ? NumberOf(copy.debug->die, DW_AT_call_column) : 0);
}

bool BeginsAFunction(Program& program, uint64_t address) {
  const FunctionCode* code = program.CodeAt(address);
  return code != nullptr &&
         (code->entry() == address || program.symbols().StartingAt(address) != nullptr);
}

// The address that an instruction takes, directly or from a pointer that the loader fills in.
uint64_t AddressTakenBy(Program& program, const arch::Instruction& instruction) {
  const auto& memory = instruction.memory;
  if (!memory || memory->base != arch::MemoryOperand::Base::kAbsolute) {
    return program.binary().elf()->type() == ET_EXEC ? instruction.immediate : 0;
  }
  const auto& pointers = program.binary().loaded_pointers();
  const auto pointer = pointers.find(memory->displacement);
  return pointer != pointers.end() ? pointer->second.address : memory->displacement;
}

}  // namespace

std::optional<CodeCopy> DescribeCopy(Program& program, const DebugCopy& copy) {
  CodeCopy code{.address = StartOf(copy.die).value_or(0), .debug = copy};
  if (copy.inlined()) {
    const auto kept = program.index().FrameAt(StartOf(copy.frame).value_or(0));
    return kept && kept->addr == copy.frame.addr ? std::optional(code) : std::nullopt;
  }
  if (const Symbol* symbol = program.symbols().StartingAt(code.address)) {
    code.piece = SplitSymbol(symbol->name, program.go()).piece;
  }
  if (code.piece == Piece::kCold || code.piece == Piece::kNotCalled) return std::nullopt;
  return code;
}

CodeCopy DescribeCopy(Program& program, const Symbol& symbol) {
  CodeCopy code{.address = symbol.address, .piece = SplitSymbol(symbol.name, program.go()).piece};
  const std::optional<Dwarf_Die> frame = program.index().FrameAt(symbol.address);
  if (frame && (StartOf(*frame) == symbol.address || code.piece == Piece::kCold)) {
    code.debug = DebugCopy{*frame, *frame};
  }
  return code;
}

void KeepOneCopyOfEachCall(Program& program, std::vector<CodeCopy>& copies) {
  std::stable_sort(copies.begin(), copies.end(), [](const CodeCopy& a, const CodeCopy& b) {
    return a.address != b.address ? a.address < b.address : KeyOf(a) < KeyOf(b);
  });
  const auto same = [](const CodeCopy& a, const CodeCopy& b) {
    return a.address == b.address && KeyOf(a) == KeyOf(b);
  };
  copies.erase(std::unique(copies.begin(), copies.end(), same), copies.end());
  const auto is_wrapper = [&](const CodeCopy& copy) { return IsWrapper(program, copy); };
  if (copies.size() > 1 && !std::ranges::all_of(copies, is_wrapper))
    std::erase_if(copies, is_wrapper);
}

std::vector<uint64_t> ImplementationsOf(Program& program, uint64_t resolver) {
  constexpr size_t kMaxHelpers = 16;
  std::set<uint64_t> found;
  std::vector<uint64_t> choosers = {resolver};
  for (size_t i = 0; i < choosers.size() && i < kMaxHelpers; ++i) {
    const FunctionCode* code = program.CodeAt(choosers[i]);
    if (code == nullptr) continue;
    for (const arch::Instruction& instruction : code->instructions()) {
      if (instruction.flow == arch::Flow::kNext) {
        const uint64_t address = AddressTakenBy(program, instruction);
        if (!code->Holds(address) && BeginsAFunction(program, address)) found.insert(address);
      } else if (instruction.target != 0 && !code->Holds(instruction.target)) {
        choosers.push_back(instruction.target);
      }
    }
    // The functions that it calls are searched only if it leaves the choice to them.
    if (!found.empty()) break;
  }
  return {found.begin(), found.end()};
}

}  // namespace tracerd::symbols
