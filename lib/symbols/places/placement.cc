#include "lib/symbols/places/placement.h"

#include <fmt/format.h>

#include <algorithm>

#include "lib/plan/site_role.h"

namespace tracerd::symbols {

using arch::Flow;
using arch::Hazard;
using arch::Instruction;

bool MakesEvent(const Site& site) { return plan::MakesEvents(site.role); }

Site MovedPastPrologue(Site entry) {
  entry.address = std::exchange(entry.after_prologue, 0);
  entry.moment = Moment::kBody;
  return entry;
}

void Placement::Note(std::string note) {
  if (std::ranges::count(notes, note) == 0) notes.push_back(std::move(note));
}

std::optional<std::string> SiteAdder::Refusal(uint64_t address) {
  const FunctionCode* code = program_.CodeAt(address);
  const Instruction* instruction = code != nullptr ? code->At(address) : nullptr;
  if (code != nullptr && instruction == nullptr) return "no instruction is known to begin there";
  if (program_.kernel()) {
    // The kernel checks for itself that an address begins an instruction.
    return std::optional<std::string>(program_.kernel_rules().Refusal(address, code));
  }
  if (code == nullptr) return "no function is known to hold it";
  if (instruction->hazard == Hazard::kNone) return std::nullopt;
  return fmt::format("the instruction {}", arch::Describe(instruction->hazard));
}

bool SiteAdder::AddExactly(const Site& site) {
  if (std::optional<std::string> refusal = Refusal(site.address)) {
    Uncover(site.address, *std::move(refusal));
    return false;
  }
  placement_.sites.push_back(site);
  return true;
}

std::optional<uint64_t> SiteAdder::Add(Site site) {
  const FunctionCode* code = program_.kernel() ? nullptr : program_.CodeAt(site.address);
  for (const Instruction* at = code != nullptr ? code->At(site.address) : nullptr; at != nullptr;
       at = code->At(at->end())) {
    if (at->hazard == Hazard::kNone) {
      site.address = at->address;
      break;
    }
    if (at->flow != Flow::kNext || at->hazard == Hazard::kSystem || at->written_registers != 0 ||
        (at->writes_memory && reads_memory_) || code->IsJumpTarget(at->end())) {
      break;
    }
  }
  return AddExactly(site) ? std::optional(site.address) : std::nullopt;
}

void SiteAdder::AddRepeat(const FunctionCode& code, const Instruction& jump) {
  Site taken{.address = jump.address, .role = internal::SITE_ROLE_REPEAT};
  if (jump.flow != Flow::kBranch) {
    AddExactly(taken);
    return;
  }
  // This site captures nothing, so it can go anywhere before the next jump.
  const Instruction* next = code.At(jump.end());
  while (next != nullptr && next->flow == Flow::kNext && next->hazard != Hazard::kNone) {
    next = code.At(next->end());
  }
  const uint64_t not_taken = next != nullptr ? next->address : jump.end();
  if (AddExactly({.address = not_taken, .role = internal::SITE_ROLE_NO_REPEAT})) AddExactly(taken);
}

void SiteAdder::Uncover(uint64_t address, std::string reason) {
  placement_.uncovered.push_back({address, std::move(reason)});
}

}  // namespace tracerd::symbols
