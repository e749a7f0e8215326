#include "lib/symbols/places/address_sites.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "lib/base/text.h"

namespace tracerd::symbols {
namespace {

// As in a debugger, the variables are those of the innermost function and then of its callers.
Site SiteAt(Program& program, uint64_t address) {
  Site site{.address = address, .exact = true, .sees_callers = true};
  if (const std::optional<Dwarf_Die> frame = program.index().FrameAt(address)) {
    site.copy = DebugCopy{program.OutlineOf(*frame).InnermostAt(address).die, *frame};
  }
  return site;
}

bool BeginsACall(Program& program, const FunctionCode* code, uint64_t address) {
  const Symbol* symbol = program.symbols().StartingAt(address);
  if (symbol != nullptr && SplitSymbol(symbol->name, program.go()).piece != Piece::kWhole) {
    return false;
  }
  if (code == nullptr) return symbol != nullptr;
  return code->entry() == address && !code->IsJumpTarget(address);
}

absl::Status UnknownMarker(Program& program, const spec::Place& place,
                           std::span<const Marker> markers) {
  constexpr size_t kMostListed = 12;
  std::set<std::string> distinct;
  for (const Marker& marker : markers) {
    distinct.insert(Printable(fmt::format("%sdt_{}:{}", marker.provider, marker.name)));
  }
  std::vector<std::string> names(distinct.begin(), distinct.end());
  std::string advice = DidYouMean(spec::Spell(place), names);
  if (names.empty()) advice = "\n  it has no SDT markers";
  if (advice.empty()) {
    if (names.size() > kMostListed) {
      names.resize(kMostListed);
      names.emplace_back("...");
    }
    advice = "\n  it has " + Join(names, ", ");
  }
  return NotFound("UNKNOWN_MARKER", fmt::format("no marker {} in {}{}", Quoted(spec::Spell(place)),
                                                program.title(), advice));
}

}  // namespace

absl::Status PlaceAtAddress(SiteAdder& adder, uint64_t address) {
  Program& program = adder.program();
  const FunctionCode* code = program.CodeAt(address);
  const Symbol* symbol = program.symbols().Holding(address);
  if (code == nullptr && (symbol == nullptr || !program.kernel())) {
    return InvalidArgument("BAD_ADDRESS",
                           fmt::format("no function of {} is known to hold the address {:#x}\n  "
                                       "give it as `objdump -d` shows it",
                                       program.title(), address));
  }
  const arch::Instruction* covering = code != nullptr ? code->Covering(address) : nullptr;
  if (covering != nullptr && covering->address != address) {
    return InvalidArgument(
        "BAD_OFFSET",
        fmt::format("{} is inside an instruction\n  the nearest begin at {} and {}",
                    program.LocationOf(address), program.LocationOf(covering->address),
                    program.LocationOf(covering->end())));
  }
  Site site = SiteAt(program, address);
  if (BeginsACall(program, code, address)) {
    site.moment = Moment::kEntry;
    if (site.copy) site.copy->die = site.copy->frame;
  }
  adder.AddExactly(site);
  if (symbol != nullptr) {
    adder.placement().function = Demangle(SplitSymbol(symbol->name, program.go()).stem);
  }
  return absl::OkStatus();
}

absl::Status PlaceAtOffset(SiteAdder& adder, const Function& function, uint64_t offset) {
  Program& program = adder.program();
  std::vector<uint64_t> starts;
  std::vector<std::string> places;
  for (const CodeCopy& copy : function.copies) {
    if (copy.inlined() || copy.piece == Piece::kPart) continue;
    starts.push_back(copy.address);
    places.push_back(fmt::format("{} at {:#x}", program.LocationOf(copy.address), copy.address));
  }
  if (starts.empty()) {
    return InvalidArgument("BAD_OFFSET", Quoted(function.name) +
                                             " exists only as inlined copies, which have no "
                                             "offsets; name a line instead");
  }
  if (starts.size() > 1 && offset != 0) {
    return InvalidArgument(
        "AMBIGUOUS_PLACE",
        fmt::format("an offset needs one copy of the code, and {} has {}\n  name one by its "
                    "symbol, @SRC or address: {}",
                    Quoted(function.name), starts.size(), Join(places, ", ")));
  }
  for (const uint64_t start : starts) {
    const FunctionCode* code = program.CodeAt(start);
    const Symbol* symbol = program.symbols().StartingAt(start);
    const bool inside =
        code != nullptr ? code->Holds(start + offset) : symbol != nullptr && offset < symbol->size;
    if (!inside && offset != 0) {
      const std::string size = symbol != nullptr && symbol->size != 0
                                   ? fmt::format(", which has {} bytes", symbol->size)
                                   : "";
      return InvalidArgument("BAD_OFFSET", fmt::format("the offset {} is past the end of {}{}",
                                                       offset, Quoted(function.name), size));
    }
    RETURN_IF_ERROR(PlaceAtAddress(adder, start + offset));
  }
  return absl::OkStatus();
}

bool MarkerMatches(const spec::Place& place, const Marker& marker) {
  return (place.provider.empty() || GlobMatch(place.provider, marker.provider)) &&
         GlobMatch(place.marker, marker.name);
}

absl::StatusOr<std::vector<Placement>> PlaceMarkers(Program& program, const spec::Place& place,
                                                    bool one_probe) {
  if (program.kernel()) {
    return InvalidArgument("UNKNOWN_MARKER",
                           "the kernel has no SDT markers; name a program or library with -x");
  }
  const ElfFile& elf = *program.binary().elf();
  const std::vector<Marker> markers = ReadMarkers(elf);
  std::map<std::pair<std::string_view, std::string_view>, Placement> by_name;
  size_t sites = 0;
  for (const Marker& marker : markers) {
    const auto instruction = arch::Decode(elf.BytesAt(marker.address), marker.address);
    // The note of a function that the linker discarded may point anywhere.
    if (!MarkerMatches(place, marker) || !instruction || !instruction->does_nothing) continue;
    if (++sites > kMaxSites) {
      return LimitExceeded(fmt::format("{} has more sites than the limit of {} for one spec",
                                       Quoted(spec::Spell(place)), kMaxSites));
    }
    Site site = SiteAt(program, marker.address);
    site.marker = marker;
    by_name[one_probe ? decltype(by_name)::key_type{} : std::pair(marker.provider, marker.name)]
        .sites.push_back(site);
  }
  if (by_name.empty()) return UnknownMarker(program, place, markers);
  std::vector<Placement> placements;
  for (auto& [name, placement] : by_name) placements.push_back(std::move(placement));
  return placements;
}

}  // namespace tracerd::symbols
