#include "lib/symbols/places/return_sites.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "lib/symbols/places/cheap_sites.h"
#include "lib/symbols/places/entry_sites.h"
#include "lib/symbols/places/exits.h"
#include "lib/symbols/places/uretprobe_safety.h"

namespace tracerd::symbols {
namespace {

using arch::Flow;
using internal::SiteRole;

// Each function that is followed pays for probes in all its calls, not only in the tail calls.
constexpr size_t kMaxFollowedFunctions = 32;

class ReturnPlacer {
 public:
  ReturnPlacer(SiteAdder& adder, std::span<const CodeCopy> copies, const ReturnOptions& options)
      : adder_(adder), program_(adder.program()), options_(options) {
    options_.uretprobes = options.uretprobes && !program_.kernel() && MayUseUretprobes(program_);
    for (const CodeCopy& copy : copies) {
      if (!copy.inlined() && copy.piece == Piece::kWhole) own_.insert(copy.address);
    }
    // If one copy jumped to another, a uretprobe on each would report that return twice.
    if (own_.size() > 1) options_.uretprobes = false;
  }

  void Place(const CodeCopy& copy) {
    copy_ = &copy;
    if (copy.inlined()) return adder_.Uncover(copy.address, "an inlined copy has no return");
    if (copy.piece != Piece::kWhole) return;
    const size_t before = adder_.placement().sites.size();
    if (program_.kernel()) {
      AddRetprobe(copy.address);
    } else {
      PlaceInUserCode(copy);
    }
    if (options_.entries && (adder_.placement().sites.size() > before || own_.size() > 1)) {
      PlaceEntry(adder_, copy, internal::SITE_ROLE_ENTRY);
    }
  }

 private:
  void PlaceInUserCode(const CodeCopy& copy) {
    const FunctionCode* code = program_.CodeAt(copy.address);
    const auto exits = code != nullptr ? ExitsOf(program_, *code) : std::nullopt;
    if (!exits) return adder_.Uncover(copy.address, "its instructions cannot all be decoded");
    if (exits->empty()) return adder_.Uncover(copy.address, "it never returns");
    // A `ret` has to be single-stepped, so a uretprobe is cheaper only on an emulated entry.
    const std::optional<uint64_t> early =
        options_.uretprobes ? EmulatedStart(copy.address) : std::nullopt;
    if (early && ReturnsPlainly(program_, *code)) return AddRetprobe(*early);
    for (const Exit& exit : *exits) PlaceOwnExit(exit);
  }

  // An emulated instruction of each call at which the return address is still on top of the stack.
  std::optional<uint64_t> EmulatedStart(uint64_t entry) {
    if (IsEmulated(program_, entry)) return entry;
    const std::optional<CheapSite> cheap = FindCheapSite(program_, entry);
    if (!cheap) return std::nullopt;
    const std::optional<Whereabouts>& stack =
        cheap->registers[static_cast<size_t>(arch::Register::kSp)];
    const bool same = stack && stack->holder == arch::Register::kSp && stack->difference == 0;
    return same ? std::optional(cheap->address) : std::nullopt;
  }

  void Add(uint64_t address, SiteRole role, Moment moment) {
    if (!placed_.emplace(address, role).second) return;
    adder_.AddExactly({.address = address,
                       .role = role,
                       .moment = moment,
                       .retprobe = moment == Moment::kAfterReturn,
                       .copy = copy_->debug,
                       .function = copy_->address});
  }

  void AddRetprobe(uint64_t address) {
    Add(address, internal::SITE_ROLE_RETURN, Moment::kAfterReturn);
  }

  void PlaceOwnExit(const Exit& exit) {
    const uint64_t address = exit.instruction->address;
    const bool conditional = exit.instruction->flow == Flow::kBranch;
    if (exit.kind == Exit::Kind::kReturn) {
      return Add(address, internal::SITE_ROLE_RETURN, Moment::kLeaving);
    }
    const auto followed = exit.kind == Exit::Kind::kTailCall ? Follow(exit.target) : std::nullopt;
    if (followed) {
      if (!followed->empty()) Add(address, internal::SITE_ROLE_TAIL_JUMP, Moment::kTailJump);
      for (const Exit& each : *followed) PlaceFollowedExit(each);
    } else if (conditional) {
      Add(address, internal::SITE_ROLE_TAIL_JUMP, Moment::kTailJump);
      PlaceFollowedExit(exit);
    } else if (options_.uretprobes && ReturnsPlainly(exit.import)) {
      AddRetprobe(address);
    } else {
      Add(address, internal::SITE_ROLE_RETURN, Moment::kTailJump);
      NoteLostResult(address);
    }
  }

  void PlaceFollowedExit(const Exit& exit) {
    const arch::Instruction& at = *exit.instruction;
    if (exit.kind == Exit::Kind::kReturn) {
      return Add(at.address, internal::SITE_ROLE_TAIL_RETURN, Moment::kLeaving);
    }
    // Only its target shows that a conditional jump was taken.
    Add(at.flow == Flow::kBranch ? at.target : at.address, internal::SITE_ROLE_TAIL_RETURN,
        Moment::kTailJump);
    NoteLostResult(at.address);
  }

  void NoteLostResult(uint64_t address) {
    adder_.placement().Note(
        fmt::format("a call that ends in the jump at {} is reported there, before it has a result",
                    program_.LocationOf(address)));
  }

  // The exits of the function at `target` and of those that it jumps to in turn.
  std::optional<std::vector<Exit>> Follow(uint64_t target) {
    std::vector<Exit> found;
    std::set<const FunctionCode*> seen;
    for (std::vector<uint64_t> pending = {target}; !pending.empty();) {
      const FunctionCode* code = program_.CodeAt(pending.back());
      pending.pop_back();
      if (code == nullptr || seen.size() > kMaxFollowedFunctions) return std::nullopt;
      if (own_.contains(code->entry()) || !seen.insert(code).second) continue;
      const std::optional<std::vector<Exit>> exits = ExitsOf(program_, *code);
      if (!exits) return std::nullopt;
      for (const Exit& exit : *exits) {
        if (exit.kind == Exit::Kind::kTailCall) {
          pending.push_back(exit.target);
        } else {
          found.push_back(exit);
        }
      }
    }
    return found;
  }

  SiteAdder& adder_;
  Program& program_;
  ReturnOptions options_;
  const CodeCopy* copy_ = nullptr;
  std::set<uint64_t> own_;
  std::set<std::pair<uint64_t, SiteRole>> placed_;
};

}  // namespace

void PlaceReturns(SiteAdder& adder, std::span<const CodeCopy> copies,
                  const ReturnOptions& options) {
  ReturnPlacer placer(adder, copies, options);
  for (const CodeCopy& copy : copies) {
    if (adder.placement().sites.size() > kMaxSites) return;
    placer.Place(copy);
  }
}

}  // namespace tracerd::symbols
