#include "lib/symbols/places/uretprobe_safety.h"

#include <algorithm>
#include <map>

#include "lib/base/text.h"
#include "lib/symbols/places/exits.h"

namespace tracerd::symbols {
namespace {

using arch::Flow;
using arch::Instruction;
using arch::StackEffect;
using Base = arch::MemoryOperand::Base;

constexpr int kMaxCallDepth = 4;

// None takes a callback, and none is a point at which a thread can be cancelled.
constexpr std::string_view kPlainFunctions =
    " abs acos asin atan atan2 atof atoi atol atoll calloc cbrt ceil cos exp exp2 floor fmod free "
    "getegid getenv geteuid getgid getpid getppid gettid getuid hypot labs llabs log log10 log2 "
    "lround malloc memchr memcmp memcpy memmem memmove memrchr memset pow rand random realloc "
    "round "
    "sin sqrt stpcpy strcasecmp strcat strchr strcmp strcpy strcspn strdup strlen strncasecmp "
    "strncat strncmp strncpy strndup strnlen strpbrk strrchr strspn strstr strtod strtof strtol "
    "strtoll strtoul strtoull tan time tolower toupper trunc ";

constexpr std::string_view kStackSwitchers[] = {"swapcontext", "setcontext", "makecontext"};

// Distances from the return address.
struct Stack {
  int64_t pointer = 0;
  std::optional<int64_t> frame;

  bool operator==(const Stack&) const = default;
};

bool TouchesReturnAddress(const Instruction& at, const Stack& stack) {
  if (!at.memory) return false;
  std::optional<int64_t> base;
  if (at.memory->base == Base::kStackPointer) base = stack.pointer;
  if (at.memory->base == Base::kFramePointer) base = stack.frame;
  return base && static_cast<uint64_t>(at.memory->displacement - *base) < sizeof(uint64_t);
}

std::optional<Stack> After(const Instruction& at, Stack stack) {
  if (at.stack_effect == StackEffect::kUnknown || TouchesReturnAddress(at, stack))
    return std::nullopt;
  if (at.stack_effect == StackEffect::kSaveFrame) stack.frame = stack.pointer;
  if (at.stack_effect == StackEffect::kLeaveFrame) {
    if (!stack.frame) return std::nullopt;
    stack.pointer = *stack.frame - static_cast<int64_t>(sizeof(uint64_t));
  }
  stack.pointer += at.stack_growth;
  return stack.pointer >= 0 ? std::optional(stack) : std::nullopt;
}

class Prover {
 public:
  explicit Prover(Program& program) : program_(program) {}

  bool Proves(const FunctionCode& code, int depth) {
    // A function that is being proved counts as unproved: the kernel drops deeply nested returns.
    const auto [known, added] = verdicts_.try_emplace(code.entry(), false);
    if (added && depth <= kMaxCallDepth && code.complete()) known->second = Examine(code, depth);
    return known->second;
  }

 private:
  bool ProvesCallee(const Instruction& call, int depth) {
    if (const auto import = ImportUsedBy(program_, call)) return ReturnsPlainly(import->symbol);
    const FunctionCode* callee = program_.CodeAt(call.target);
    return callee != nullptr && callee->entry() == call.target && Proves(*callee, depth + 1);
  }

  bool Allows(const FunctionCode& code, const Instruction& at, const Stack& stack, int depth) {
    if (at.hazard == arch::Hazard::kSystem && at.flow != Flow::kTrap) return false;
    if (at.flow == Flow::kCall || at.flow == Flow::kIndirectCall) return ProvesCallee(at, depth);
    if (at.flow == Flow::kReturn) return stack.pointer == 0;
    if (at.flow == Flow::kIndirectJump) return false;
    if (!at.jumps() || code.Holds(at.target)) return true;
    return stack.pointer == 0 && ProvesCallee(at, depth);
  }

  bool Examine(const FunctionCode& code, int depth) {
    std::map<uint64_t, Stack> stacks = {{code.entry(), {}}};
    bool plain = !code.IsJumpTarget(code.entry());
    code.Explore({code.entry()}, [&](const Instruction& at) {
      const std::optional<Stack> after = After(at, stacks[at.address]);
      plain = plain && after && Allows(code, at, *after, depth);
      if (!plain) return false;
      // Running off the end is falling into other code, unless the last call never returns.
      if (at.flow == Flow::kNext) plain = code.Holds(at.end());
      for (const uint64_t next : code.Successors(at)) {
        plain &= stacks.try_emplace(next, *after).first->second.pointer == after->pointer;
      }
      return plain;
    });
    return plain;
  }

  Program& program_;
  std::map<uint64_t, bool> verdicts_;
};

}  // namespace

bool MayUseUretprobes(Program& program) {
  if (program.go() || !program.binary().elf()->SectionNamed(".gcc_except_table").name.empty()) {
    return false;
  }
  return std::ranges::none_of(program.binary().loaded_pointers(), [](const auto& pointer) {
    return std::ranges::count(kStackSwitchers, pointer.second.symbol) != 0;
  });
}

bool ReturnsPlainly(std::string_view import) {
  return std::ranges::count(Split(kPlainFunctions, ' '), import) != 0;
}

bool ReturnsPlainly(Program& program, const FunctionCode& code) {
  return Prover(program).Proves(code, 0);
}

}  // namespace tracerd::symbols
