// The sites chosen for one probe, before its arguments are looked at.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/symbols/places/program.h"
#include "lib/symbols/values/site_context.h"
#include "tracerd/internal/resolved.pb.h"

namespace tracerd::symbols {

inline constexpr size_t kMaxSites = 40'000;

struct Site {
  uint64_t address = 0;
  internal::SiteRole role = internal::SITE_ROLE_HIT;
  Moment moment = Moment::kBody;
  bool retprobe = false;
  bool exact = false;             // the spec named this very instruction
  std::optional<DebugCopy> copy;  // whose variables the probe means
  uint64_t function = 0;          // for a return: the entry of the copy that was asked for
  SourcePosition position;        // where that is not simply the line of the instruction
  uint64_t after_prologue = 0;    // where an entry could also go, with its parameters in memory
  bool sees_callers = false;      // the variables of what `copy` is inlined into are in scope too
  std::optional<Marker> marker;
  std::string_view import;  // at a call into a library: the symbol that is called
};

bool MakesEvent(const Site& site);

Site MovedPastPrologue(Site entry);

struct Gap {
  uint64_t address = 0;
  std::string reason;
};

struct Placement {
  std::string function;  // empty if the sites lie in several
  std::vector<Site> sites;
  std::vector<Gap> uncovered;
  std::vector<std::string> notes;

  // Ignores a repeat.
  void Note(std::string note);
};

// Adds sites to a placement, keeping them off instructions that cannot take a probe.
class SiteAdder {
 public:
  // `reads_memory` says whether a store could change what the probe reports.
  SiteAdder(Program& program, Placement& placement, bool reads_memory)
      : program_(program), placement_(placement), reads_memory_(reads_memory) {}

  Program& program() const { return program_; }
  Placement& placement() const { return placement_; }

  // Adds the site at its address or, if need be, at the next one where it sees the same. Returns
  // that address, or nothing if it was listed as uncovered instead.
  std::optional<uint64_t> Add(Site site);

  // The same for a site that cannot be moved.
  bool AddExactly(const Site& site);

  // Adds a site that tells the daemon to ignore the hit to which an instruction leads.
  void AddRepeat(const FunctionCode& code, const arch::Instruction& jump);

  void Uncover(uint64_t address, std::string reason);

 private:
  std::optional<std::string> Refusal(uint64_t address);

  Program& program_;
  Placement& placement_;
  bool reads_memory_;
};

}  // namespace tracerd::symbols
