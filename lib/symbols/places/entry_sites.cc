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
  const auto restarts = [&](uint64_t address) {
    bool called = false;
    const Instruction* at = code.At(address);
    for (; at != nullptr && (at->flow == Flow::kNext || at->flow == Flow::kCall);
         at = code.At(at->end())) {
      called |= at->flow == Flow::kCall;
    }
    return called && at != nullptr && at->flow == Flow::kJump && at->target == code.entry();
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
std::set<uint64_t> WaysInto(const Instance& instance, const FunctionCode& code) {
  std::set<uint64_t> ways;
  code.Explore({code.entry()}, [&](const Instruction& at) {
    return !instance.Holds(at.address) || !ways.insert(at.address).second;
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

// An optimiser may duplicate an inlined call. gcc records one entry, but marks each with a line.
std::set<uint64_t> StartsOf(const Outline& outline, const Instance& instance,
                            const FunctionCode* code) {
  std::set<uint64_t> starts;
  if (outline.marks_statements()) {
    // In a function that a macro defines, every statement has the position of the declaration.
    const auto of_body = [&](const LineRow& row) {
      return row.statement && row.position != instance.declared && instance.Holds(row.address) &&
             &outline.OwnerOf(row) == &instance;
    };
    if (std::ranges::none_of(outline.rows(), of_body)) return {instance.start};
    for (const LineRow& row : outline.rows()) {
      if (!row.statement || row.position != instance.declared || !instance.Holds(row.address))
        continue;
      const auto begins_here = [&](const Instance& other) {
        return other.origin == instance.origin && other.start == row.address;
      };
      if (&outline.OwnerOf(row) == &instance &&
          std::ranges::none_of(outline.instances(), begins_here)) {
        starts.insert(row.address);
      }
    }
  } else if (code != nullptr && instance.ranges.size() > 1) {
    starts = WaysInto(instance, *code);
    if (!starts.empty()) return starts;
  }
  starts.insert(instance.start);
  return starts;
}

// The jumps by which an inlined copy's own loop returns to its first instruction.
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
    if (at.jumps() && at.target == start) adder.AddRepeat(code, at);
    return true;
  });
}

void PlaceInlined(SiteAdder& adder, const DebugCopy& copy) {
  const Outline& outline = adder.program().OutlineOf(copy.frame);
  const Instance& instance = outline.InstanceOf(copy.die);
  if (ContinuesItsParent(instance)) return;
  const FunctionCode* code = adder.program().CodeAt(outline.function().start);
  for (const uint64_t start : StartsOf(outline, instance, code)) {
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
    } else {
      PlaceEntry(adder, copy, internal::SITE_ROLE_HIT);
    }
  }
}

}  // namespace tracerd::symbols
