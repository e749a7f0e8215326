#include "lib/symbols/places/locate.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/symbols/places/address_sites.h"
#include "lib/symbols/places/copies.h"
#include "lib/symbols/places/entry_sites.h"
#include "lib/symbols/places/source_places.h"

namespace tracerd::symbols {
namespace {

using Kind = spec::Place::Kind;

absl::Status TooManySites(const spec::Place& place) {
  return LimitExceeded(
      fmt::format("{} has more sites than the limit of {} for one spec\n  name less code, or leave "
                  "out inlined copies with --no-inlines",
                  Quoted(spec::Spell(place)), kMaxSites));
}

// Most kernels refuse a function that lacks ftrace's hook, and would refuse its siblings with it.
void DropUntraceable(Program& program, Placement& placement, bool even_all) {
  const auto untraceable = [&](const Site& site) {
    const FunctionCode* code = program.CodeAt(site.address);
    return code != nullptr && program.kernel_rules().IsUntraceable(*code);
  };
  if (!even_all && std::ranges::all_of(placement.sites, untraceable)) return;
  std::erase_if(placement.sites, [&](const Site& site) {
    if (!untraceable(site)) return false;
    placement.uncovered.push_back(
        {site.address, "the kernel was built not to trace this function"});
    return true;
  });
}

// Aliases of one function, and functions that a linker folded, lead to the same sites.
void DropRepeats(Placement& placement) {
  std::set<std::tuple<uint64_t, internal::SiteRole, const void*>> seen;
  std::erase_if(placement.sites, [&](const Site& site) {
    const void* instance = site.copy && site.copy->inlined() ? site.copy->die.addr : nullptr;
    return !seen.emplace(site.address, site.role, instance).second;
  });
  std::set<uint64_t> gaps;
  std::erase_if(placement.uncovered,
                [&](const Gap& gap) { return !gaps.insert(gap.address).second; });
}

absl::Status CheckHasSites(Program& program, const spec::Place& place, const Placement& placement) {
  if (std::ranges::any_of(placement.sites, MakesEvent)) return absl::OkStatus();
  const std::string what = Quoted(spec::Spell(place));
  if (placement.uncovered.empty()) {
    return NotFound("NO_CODE", fmt::format("{} has no code in {}\n  `tracectl lines` shows the "
                                           "lines that can be probed",
                                           what, program.title()));
  }
  const Gap& gap = placement.uncovered.front();
  return FailedPrecondition(
      "CANNOT_PROBE",
      fmt::format("cannot probe {} at {}: {}\n  choose another place; `tracectl lines` lists some",
                  what, program.LocationOf(gap.address), gap.reason));
}

absl::Status LeaveOutInlines(Function& function) {
  std::erase_if(function.copies, [](const CodeCopy& copy) { return copy.inlined(); });
  if (!function.copies.empty() || function.indirect) return absl::OkStatus();
  return NotFound("NO_CODE", Quoted(function.name) +
                                 " exists only as inlined copies, which --no-inlines leaves out");
}

class Locator {
 public:
  Locator(Program& program, SourceFinder& sources, const spec::Place& place,
          const LocateOptions& options)
      : program_(program), sources_(sources), place_(place), options_(options) {}

  absl::StatusOr<std::vector<Placement>> Run() {
    if (place_.kind == Kind::kMarker) return PlaceMarkers(program_, place_, options_.one_probe);
    Placement placement;
    SiteAdder adder(program_, placement, options_.reads_memory);
    if (place_.function.empty()) {
      RETURN_IF_ERROR(PlaceInSource(adder, sources_, place_, options_.no_inlines));
    } else if (const std::optional<uint64_t> address = ParseAddress(place_.function)) {
      RETURN_IF_ERROR(PlaceByAddress(adder, *address));
    } else {
      FunctionMatches matches = FindFunctions(program_, place_.function, place_.source);
      if (matches.functions.empty()) {
        return UnknownFunction(program_, place_.function, place_.source);
      }
      if (matches.by_glob && !options_.one_probe) return PlaceEach(matches.functions);
      RETURN_IF_ERROR(PlaceTogether(adder, matches));
    }
    RETURN_IF_ERROR(Finish(placement, false));
    return std::vector{std::move(placement)};
  }

 private:
  absl::Status Finish(Placement& placement, bool one_of_many) {
    if (placement.sites.size() > kMaxSites) return TooManySites(place_);
    if (program_.kernel()) DropUntraceable(program_, placement, one_of_many);
    DropRepeats(placement);
    return CheckHasSites(program_, place_, placement);
  }

  absl::Status PlaceByAddress(SiteAdder& adder, uint64_t address) {
    if (place_.kind == Kind::kEntry || place_.kind == Kind::kOffset) {
      return PlaceAtAddress(adder, address + place_.offset);
    }
    const FunctionCode* code = program_.CodeAt(address);
    if (code == nullptr || code->entry() != address) {
      return InvalidArgument("BAD_ADDRESS", fmt::format("no function of {} begins at {:#x}",
                                                        program_.title(), address));
    }
    Function function{place_.function, {DescribeCopy(program_, Symbol{.address = address})}};
    return PlaceIn(adder, function);
  }

  absl::Status PlaceIn(SiteAdder& adder, Function& function) {
    if (options_.no_inlines) RETURN_IF_ERROR(LeaveOutInlines(function));
    if (function.copies.empty()) {
      return FailedPrecondition("CANNOT_PROBE",
                                Quoted(function.name) +
                                    " is chosen when the program starts (an IFUNC), and what it "
                                    "chooses from is not in this file; probe its callers");
    }
    if (place_.kind == Kind::kOffset) return PlaceAtOffset(adder, function, place_.offset);
    if (place_.kind == Kind::kReturn) {
      PlaceReturns(adder, function.copies, options_.returns(function));
    } else if (place_.kind == Kind::kEntry || (place_.kind == Kind::kLine && place_.line == 0)) {
      PlaceEntries(adder, function.copies);
    } else {
      return PlaceInFunction(adder, sources_, place_, function);
    }
    return absl::OkStatus();
  }

  absl::Status PlaceTogether(SiteAdder& adder, FunctionMatches& matches) {
    Placement& placement = adder.placement();
    absl::Status first_error;
    std::vector<Function> placed;
    for (Function& function : matches.functions) {
      if (placement.sites.size() > kMaxSites) break;
      const absl::Status status = PlaceIn(adder, function);
      first_error.Update(status);
      if (status.ok()) placed.push_back({function.name});
    }
    if (placed.empty()) return first_error;
    if (placed.size() == 1) {
      placement.function = placed.front().name;
    } else if (!matches.by_glob) {
      placement.Note(fmt::format("{} covers {}; a longer name picks one", Quoted(place_.function),
                                 ListNames(placed)));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Placement>> PlaceEach(std::vector<Function>& functions) {
    if (functions.size() > kMaxProbesOfGlob) {
      return LimitExceeded(
          fmt::format("{} matches {} functions, and the limit for one spec is {}; make it narrower",
                      Quoted(place_.function), functions.size(), kMaxProbesOfGlob));
    }
    std::vector<Placement> placements;
    std::vector<Function> skipped;
    absl::Status first_error;
    size_t sites = 0;
    for (Function& function : functions) {
      Placement placement{function.name};
      SiteAdder adder(program_, placement, options_.reads_memory);
      absl::Status status = PlaceIn(adder, function);
      if (status.ok()) status = Finish(placement, functions.size() > 1);
      if ((sites += placement.sites.size()) > kMaxSites) return TooManySites(place_);
      first_error.Update(status);
      if (status.ok()) {
        placements.push_back(std::move(placement));
      } else {
        skipped.push_back({function.name});
      }
    }
    if (placements.empty()) return first_error;
    if (!skipped.empty()) placements.front().Note(LeftOut(skipped, first_error));
    return placements;
  }

  Program& program_;
  SourceFinder& sources_;
  const spec::Place& place_;
  const LocateOptions& options_;
};

}  // namespace

std::optional<uint64_t> ParseAddress(std::string_view function) {
  if (!function.starts_with("0x") && !function.starts_with("0X")) return std::nullopt;
  return ParseInteger<uint64_t>(function.substr(2), 16);
}

absl::StatusOr<std::vector<Placement>> Locate(Program& program, SourceFinder& sources,
                                              const spec::Place& place,
                                              const LocateOptions& options) {
  return Locator(program, sources, place, options).Run();
}

}  // namespace tracerd::symbols
