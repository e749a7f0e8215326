#include "lib/symbols/places/entry_sites.h"

#include <algorithm>
#include <set>

#include "lib/symbols/source/entries.h"

namespace tracerd::symbols {
namespace {

using arch::Flow;
using arch::Instruction;

// A Go function whose stack is too small has it grown and then starts again. Returns the first
// instruction after the branches that lead there, or `first` if there are none.
const Instruction* AfterStackCheck(const FunctionCode& code, const Instruction* first) {
  // A second call shows a panic, which never returns, laid out just before the call that grows.
  const auto restarts = [&](uint64_t address) {
    int calls = 0;
    const Instruction* at = code.At(address);
    for (; at != nullptr && (at->flow == Flow::kNext || at->flow == Flow::kCall);
         at = code.At(at->end())) {
      calls += static_cast<int>(at->flow == Flow::kCall);
    }
    return calls == 1 && at != nullptr && at->flow == Flow::kJump && at->target == code.entry();
  };
  const Instruction* after = first;
  for (const Instruction* at = first; at != nullptr; at = code.At(at->end())) {
    if (at->flow == Flow::kBranch && restarts(at->target)) {
      after = code.At(at->end());
    } else if (at->flow != Flow::kNext) {
      break;
    }
  }
  return after;
}

// Where unoptimised code has stored its parameters, if that is passed once in each call.
uint64_t AfterPrologue(const Outline& outline, const FunctionCode& code) {
  const std::span<const LineRow> rows = outline.rows();
  auto end = std::ranges::find_if(rows, &LineRow::ends_prologue);
  if (end == rows.end()) end = std::ranges::upper_bound(rows, code.entry(), {}, &LineRow::address);
  if (end == rows.end() || outline.optimized()) return 0;
  for (const Instruction* at = code.At(code.entry()); at != nullptr; at = code.At(at->end())) {
    if (code.IsJumpTarget(at->address)) break;
    if (at->address == end->address) return at->hazard == arch::Hazard::kNone ? at->address : 0;
    if (at->flow != Flow::kNext) break;
  }
  return 0;
}

// A jump that follows an epilogue is the function calling itself, which is a new call.
bool FollowsEpilogue(const FunctionCode& code, const Instruction& jump) {
  const Instruction* before = code.Before(jump);
  return before != nullptr &&
         (before->stack_growth < 0 || before->stack_effect == arch::StackEffect::kLeaveFrame);
}

// gcc splits a function and may inline the rest back into it, as if called from its declaration.
bool ContinuesItsParent(const Instance& instance) {
  return instance.parent != nullptr && instance.parent->origin == instance.origin &&
         (instance.called == instance.declared || instance.called.line == 0);
}

// Where control first comes into an inlined copy, for compilers that do not say.
std::set<uint64_t> WaysInto(const FunctionCode& code, const std::function<bool(uint64_t)>& inside) {
  std::set<uint64_t> ways;
  code.Explore({code.entry()}, [&](const Instruction& at) {
    return !inside(at.address) || !ways.insert(at.address).second;
  });
  // One that can follow another is the same call, whose instructions were mixed with others.
  for (const uint64_t way : std::set(ways)) {
    if (!ways.contains(way)) continue;
    code.Explore({way}, [&](const Instruction& at) {
      if (at.address != way) ways.erase(at.address);
      return true;
    });
  }
  return ways;
}

// Go counts to a copy the moves between registers that its values cause far outside it, but marks
// none of those as a statement.
std::set<uint64_t> WaysIntoGo(const Outline& outline, const Instance& instance,
                              const FunctionCode& code) {
  const auto is_statement = [&](uint64_t address) {
    return instance.Holds(address) &&
           std::ranges::any_of(outline.RowsAt(address), &LineRow::statement);
  };
  std::set<uint64_t> ways;
  for (const uint64_t way : WaysInto(code, is_statement)) {
    // Nor does it mark the jump by which a copy that begins with a loop goes to the loop's test.
    std::vector<const Instruction*> before;
    code.Explore({code.entry()}, [&](const Instruction& at) {
      if (at.address == way) return false;
      if (std::ranges::count(code.Successors(at), way) != 0) before.push_back(&at);
      return true;
    });
    const bool jumps_in =
        before.size() == 1 && before[0]->flow == Flow::kJump && instance.Holds(before[0]->address);
    ways.insert(jumps_in ? before[0]->address : way);
  }
  return ways;
}

// gcc also copies the mark of an entry along with the test of a loop that the function begins with.
// Such a mark is reached only from another, with no statement of the caller between them.
void DropMarksOfLoops(const Outline& outline, const Instance& instance, const FunctionCode& code,
                      std::set<uint64_t>& starts) {
  for (const uint64_t start : std::set(starts)) {
    if (starts.size() == 1 || !starts.contains(start)) continue;
    std::set<uint64_t> following;
    code.Explore({start}, [&](const Instruction& at) {
      bool begun = at.address != start;
      for (const LineRow& row : outline.RowsAt(at.address)) {
        if (begun && row.statement && !outline.OwnerOf(row).IsWithin(instance)) return false;
        if (!row.statement || row.position != instance.declared) continue;
        if (at.address != start) following.insert(at.address);
        begun = true;
      }
      return instance.Holds(at.address);
    });
    if (following.empty()) continue;
    code.Explore({code.entry()}, [&](const Instruction& at) {
      following.erase(at.address);
      return at.address != start;
    });
    for (const uint64_t each : following) starts.erase(each);
  }
}

// An optimiser may duplicate an inlined call. gcc records one entry, but marks each with a line.
std::set<uint64_t> StartsOf(const Outline& outline, const Instance& instance,
                            const FunctionCode* code, bool go) {
  std::set<uint64_t> starts;
  if (outline.marks_statements()) {
    // In a function that a macro defines, every statement has the position of the declaration.
    const auto of_body = [&](const LineRow& row) {
      return row.statement && row.position != instance.declared && instance.Holds(row.address) &&
             &outline.OwnerOf(row) == &instance;
    };
    if (std::ranges::none_of(outline.rows(), of_body)) return {instance.start};
    // A copy whose instructions were all moved elsewhere has its mark outside the instance.
    const bool alone =
        std::ranges::count(outline.instances(), instance.declared, &Instance::declared) == 1;
    for (const LineRow& row : outline.rows()) {
      if (!row.statement || row.position != instance.declared) continue;
      if (!instance.Holds(row.address)) {
        if (alone) starts.insert(row.address);
        continue;
      }
      const auto begins_here = [&](const Instance& other) {
        return other.origin == instance.origin && other.start == row.address;
      };
      if (&outline.OwnerOf(row) == &instance &&
          std::ranges::none_of(outline.instances(), begins_here)) {
        starts.insert(row.address);
      }
    }
  } else if (code != nullptr && instance.ranges.size() > 1) {
    if (go) starts = WaysIntoGo(outline, instance, *code);
    if (starts.empty()) {
      starts = WaysInto(*code, [&](uint64_t address) { return instance.Holds(address); });
    }
    if (!starts.empty()) return starts;
  }
  starts.insert(instance.start);
  if (outline.marks_statements() && code != nullptr) {
    DropMarksOfLoops(outline, instance, *code, starts);
  }
  return starts;
}

// The instructions by which an inlined copy's own loop returns to its first instruction.
void MarkInlinedLoops(SiteAdder& adder, const Instance& instance, const FunctionCode& code,
                      const Outline& outline, uint64_t start) {
  if (!code.IsJumpTarget(start)) return;
  code.Explore({start}, [&](const Instruction& at) {
    // A statement of the caller on the way makes it the caller's loop, with a call in each turn.
    const auto of_caller = [&](const LineRow& row) {
      return row.statement && !outline.OwnerOf(row).IsWithin(instance);
    };
    if (!instance.Holds(at.address) ||
        (at.address != start && std::ranges::any_of(outline.RowsAt(at.address), of_caller))) {
      return false;
    }
    // A loop that has its test at the bottom is entered there, and its body runs into it.
    if (at.jumps() ? at.target == start : at.flow == Flow::kNext && at.end() == start) {
      adder.AddRepeat(code, at);
    }
    return true;
  });
}

void PlaceInlined(SiteAdder& adder, const DebugCopy& copy) {
  const Outline& outline = adder.program().OutlineOf(copy.frame);
  const Instance& instance = outline.InstanceOf(copy.die);
  if (ContinuesItsParent(instance)) return;
  const FunctionCode* code = adder.program().CodeAt(outline.function().start);
  for (const uint64_t start : StartsOf(outline, instance, code, adder.program().go())) {
    const bool added = adder
                           .Add({.address = start,
                                 .moment = Moment::kInlinedEntry,
                                 .copy = copy,
                                 .position = instance.declared})
                           .has_value();
    if (added && code != nullptr) MarkInlinedLoops(adder, instance, *code, outline, start);
  }
}

// The direct calls and jumps to an address from other functions.
std::vector<const Instruction*> CallsTo(Program& program, uint64_t target) {
  constexpr size_t kReachOfShortJump = 130;
  std::set<const FunctionCode*> callers;
  const Section& section = program.binary().elf()->SectionHolding(target);
  const char* bytes = section.bytes.data();
  const uint64_t base = section.header.sh_addr;
  for (size_t end = sizeof(int32_t) + 1; end <= section.bytes.size(); ++end) {
    const uint64_t distance = target - (base + end);
    const bool near = distance + kReachOfShortJump < 2 * kReachOfShortJump;
    if (bytes[end - 4] != static_cast<char>(distance) && !near) continue;
    if (near || Load<uint32_t>(bytes + end - 4) == static_cast<uint32_t>(distance)) {
      callers.insert(program.CodeAt(base + end - 1));
    }
  }
  std::vector<const Instruction*> calls;
  for (const FunctionCode* caller : callers) {
    if (caller == nullptr || caller->entry() == target) continue;
    for (const Instruction& at : caller->instructions()) {
      if (at.target == target) calls.push_back(&at);
    }
  }
  return calls;
}

// f.part.0 is called by f's first statements, where the call was already seen. But in a caller that
// those statements were inlined into and then vanished from, the call begins at the part.
void PlacePart(SiteAdder& adder, const CodeCopy& part, std::span<const CodeCopy> copies) {
  Program& program = adder.program();
  if (!part.debug) {
    return adder.Uncover(part.address,
                         "callers that inlined the start of the function call this part directly, "
                         "and finding them needs debug data");
  }
  const auto already_seen = [&](const Instruction* call) {
    const std::optional<Dwarf_Die> frame = program.index().FrameAt(call->address);
    return frame && std::ranges::any_of(copies, [&](const CodeCopy& copy) {
             return copy.debug && copy.debug->frame.addr == frame->addr &&
                    program.OutlineOf(*frame).InstanceOf(copy.debug->die).Holds(call->address);
           });
  };
  const std::vector<const Instruction*> calls = CallsTo(program, part.address);
  if (std::ranges::all_of(calls, already_seen)) return;
  PlaceEntry(adder, part, internal::SITE_ROLE_HIT);
  for (const Instruction* call : calls) {
    if (already_seen(call)) adder.AddRepeat(*program.CodeAt(call->address), *call);
  }
}

}  // namespace

const Instruction* FirstUsefulInstruction(Program& program, const FunctionCode& code,
                                          uint64_t entry) {
  const Instruction* first = code.At(entry);
  if (first == nullptr || program.kernel()) return first;
  if (program.go()) return AfterStackCheck(code, first);
  const Instruction* second = code.At(first->end());
  const bool cheaper = first->does_nothing && !first->emulated && second != nullptr &&
                       second->emulated && !code.IsJumpTarget(second->address);
  return cheaper ? second : first;
}

void PlaceEntry(SiteAdder& adder, const CodeCopy& copy, internal::SiteRole role) {
  Program& program = adder.program();
  const FunctionCode* code = program.CodeAt(copy.address);
  const Instruction* first =
      code != nullptr ? FirstUsefulInstruction(program, *code, copy.address) : nullptr;
  Site site{.address = first != nullptr ? first->address : copy.address,
            .role = role,
            .moment = copy.piece == Piece::kWhole ? Moment::kEntry : Moment::kBody,
            .copy = copy.debug};
  if (copy.debug) {
    const Outline& outline = program.OutlineOf(copy.debug->frame);
    site.position = outline.function().declared;
    if (code != nullptr && !program.kernel()) site.after_prologue = AfterPrologue(outline, *code);
  }
  if (!adder.Add(site) || code == nullptr || copy.piece == Piece::kCold) return;
  for (const Instruction& at : code->instructions()) {
    if (at.jumps() && at.target == site.address && !FollowsEpilogue(*code, at)) {
      adder.AddRepeat(*code, at);
    }
  }
}

void PlaceEntries(SiteAdder& adder, std::span<const CodeCopy> copies) {
  for (const CodeCopy& copy : copies) {
    if (adder.placement().sites.size() > kMaxSites) return;
    if (copy.inlined()) {
      PlaceInlined(adder, *copy.debug);
    } else if (copy.piece == Piece::kPart && copies.size() > 1) {
      PlacePart(adder, copy, copies);
    } else if (copy.piece != Piece::kResumed || copies.size() == 1) {
      PlaceEntry(adder, copy, internal::SITE_ROLE_HIT);
    }
  }
}

}  // namespace tracerd::symbols
