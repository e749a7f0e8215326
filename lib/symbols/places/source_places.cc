#include "lib/symbols/places/source_places.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "lib/base/text.h"
#include "lib/symbols/places/line_sites.h"
#include "lib/symbols/source/entries.h"

namespace tracerd::symbols {
namespace {

using Kind = spec::Place::Kind;

// The part of a source file in which a place is looked for.
struct Stretch {
  std::string_view file;
  const FileLines& lines;
  std::string_view function;  // empty for the whole file
  uint32_t first = 0;         // the line from which a spec counts

  std::string Spell(uint32_t line) const {
    if (function.empty()) return Printable(fmt::format("{}:{}", BaseName(file), line));
    return Printable(fmt::format("{}:{}", WithoutSignature(function), line - first));
  }
};

std::string NearestLines(const Stretch& stretch, uint32_t line) {
  const auto& statements = stretch.lines.statements;
  const auto after = statements.lower_bound(line);
  std::vector<std::string> near;
  if (after != statements.begin()) near.push_back(stretch.Spell(std::prev(after)->first));
  if (after != statements.end()) near.push_back(stretch.Spell(after->first));
  if (near.empty()) return "";
  return fmt::format("\n  the nearest with code: {}; `tracectl lines` shows them all",
                     Join(near, " and "));
}

absl::StatusOr<std::set<uint32_t>> LineByNumber(const Stretch& stretch, uint32_t number) {
  const uint32_t line = stretch.first + number;
  if (stretch.lines.statements.contains(line)) return std::set{line};
  const std::string where = Printable(fmt::format("{}:{}", stretch.file, line));
  const std::string what =
      stretch.function.empty() ? where : fmt::format("{} ({})", stretch.Spell(line), where);
  std::string advice = NearestLines(stretch, line);
  if (stretch.first != 0 && stretch.lines.statements.contains(number)) {
    advice += fmt::format("\n  a function's lines count from its declaration; did you mean '{}'?",
                          stretch.Spell(number));
  }
  const bool past = !stretch.function.empty() && line > stretch.lines.last;
  return NotFound("NO_CODE", fmt::format("no code at {}{}{}", what,
                                         past ? ", which is past the function's end" : "", advice));
}

absl::StatusOr<std::set<uint32_t>> LinesByText(const Stretch& stretch, SourceFinder& sources,
                                               const std::string& pattern) {
  const SourceText* text = sources.Find(stretch.file, true);
  if (text == nullptr) {
    return FailedPrecondition(
        "NO_SOURCE", fmt::format("a pattern needs the source, and {} is not at hand\n  name the "
                                 "folder that has it with --source, or give a line number",
                                 Quoted(stretch.file)));
  }
  std::set<uint32_t> lines;
  uint32_t without_code = 0;
  const size_t last = stretch.function.empty() ? text->lines.size() : stretch.lines.last;
  for (uint32_t line = std::max(stretch.first, 1U); line <= std::min(last, text->lines.size());
       ++line) {
    if (!LineMatches(pattern, text->Line(line))) continue;
    if (stretch.lines.statements.contains(line)) lines.insert(line);
    if (without_code == 0) without_code = line;
  }
  if (!lines.empty()) return lines;
  if (without_code != 0) {
    return NotFound("NO_CODE",
                    fmt::format("{} matches {}, which has no code{}", Quoted(pattern),
                                stretch.Spell(without_code), NearestLines(stretch, without_code)));
  }
  return NotFound(
      "NO_MATCHING_LINE",
      fmt::format("no line of {} matches {}\n  a pattern covers a whole line, so it may need a * "
                  "at each end",
                  Quoted(stretch.function.empty() ? stretch.file : stretch.function),
                  Quoted(pattern)));
}

bool DeclaresOrCalls(std::string_view line, std::string_view word) {
  for (size_t at = 0; (at = line.find(word, at)) != std::string_view::npos; ++at) {
    if ((at == 0 || !IsIdentifier("_" + std::string(line.substr(at - 1, 1)))) &&
        Trim(line.substr(at + word.size())).starts_with('(')) {
      return true;
    }
  }
  return false;
}

// A pattern gives a line of the text at hand, which is another line if that is not what was built.
// It shows when a function is not on the line that declared it, but on some other.
absl::Status CheckSameSource(Program& program, SourceFinder& sources, Dwarf_Die function) {
  const std::string_view name = StringOf(function, DW_AT_name);
  const SourcePosition declared = program.paths().DeclarationOf(function);
  const SourceText* text = sources.Find(declared.file, true);
  const auto names_it = [&](std::string_view line) { return DeclaresOrCalls(line, name); };
  if (text == nullptr || !IsIdentifier(name) ||
      text->Line(declared.line).find(name) != std::string_view::npos ||
      std::ranges::none_of(text->lines, names_it)) {
    return absl::OkStatus();
  }
  return FailedPrecondition(
      "WRONG_SOURCE",
      fmt::format("{} is not the text that {} was built from: {} is no longer on line {}\n  build "
                  "it again, or name the folder of its source with --source",
                  Quoted(text->path), program.title(), Quoted(name), declared.line));
}

absl::Status PlaceInStretch(SiteAdder& adder, SourceFinder& sources, const spec::Place& place,
                            const Stretch& stretch,
                            const std::function<bool(const Instance&)>& instance_wanted) {
  ASSIGN_OR_RETURN(const std::set<uint32_t> lines,
                   place.kind == Kind::kLine ? LineByNumber(stretch, place.line)
                                             : LinesByText(stretch, sources, place.pattern));
  std::vector<uint64_t> addresses;
  for (const uint32_t line : lines) {
    const std::vector<uint64_t>& more = stretch.lines.statements.at(line);
    addresses.insert(addresses.end(), more.begin(), more.end());
  }
  const auto line_wanted = [&](const SourcePosition& position) {
    return lines.contains(position.line) && position.file == stretch.file;
  };
  for (const Dwarf_Die frame : FramesAt(adder.program(), addresses)) {
    if (adder.placement().sites.size() > kMaxSites) break;
    PlaceLines(adder, frame, line_wanted, instance_wanted);
  }
  return absl::OkStatus();
}

std::string OnlyFunction(Program& program, const Placement& placement) {
  std::set<std::string> names;
  for (const Site& site : placement.sites) {
    if (site.copy && names.size() < 2) names.insert(NameOf(program, *site.copy));
  }
  return names.size() == 1 ? *names.begin() : "";
}

}  // namespace

absl::Status PlaceInFunction(SiteAdder& adder, SourceFinder& sources, const spec::Place& place,
                             const Function& function) {
  const std::vector<Definition> definitions = DefinitionsOf(adder.program(), function);
  if (definitions.empty()) {
    return NoDebugData(adder.program(), "the lines of " + Quoted(function.name));
  }
  absl::Status first_error;
  bool placed = false;
  for (const Definition& definition : definitions) {
    if (place.kind == Kind::kPattern) {
      RETURN_IF_ERROR(CheckSameSource(adder.program(), sources, definition.copies.front().die));
    }
    std::set<const void*> copies;
    for (const DebugCopy& copy : definition.copies) copies.insert(copy.die.addr);
    const absl::Status status = PlaceInStretch(
        adder, sources, place,
        {definition.declared.file, definition.lines, function.name, definition.declared.line},
        [&](const Instance& instance) { return copies.contains(instance.die.addr); });
    first_error.Update(status);
    placed |= status.ok();
  }
  return placed ? absl::OkStatus() : first_error;
}

absl::Status PlaceInSource(SiteAdder& adder, SourceFinder& sources, const spec::Place& place,
                           bool no_inlines) {
  Program& program = adder.program();
  const auto files = LinesOfSource(program, place.source);
  if (files.empty()) return UnknownSource(program, place.source);
  absl::Status first_error;
  std::vector<std::string> placed;
  for (const auto& [file, lines] : files) {
    const absl::Status status = PlaceInStretch(
        adder, sources, place, {file, lines},
        [&](const Instance& instance) { return !no_inlines || instance.parent == nullptr; });
    first_error.Update(status);
    if (status.ok()) placed.push_back(Quoted(file));
  }
  if (placed.empty()) return first_error;
  for (const Site& site : adder.placement().sites) {
    if (place.kind != Kind::kPattern || !site.copy) continue;
    RETURN_IF_ERROR(CheckSameSource(program, sources, site.copy->die));
  }
  if (placed.size() > 1) {
    adder.placement().Note(fmt::format("{} covers {}; more of the path picks one",
                                       Quoted(place.source), Join(placed, ", ")));
  }
  adder.placement().function = OnlyFunction(program, adder.placement());
  return absl::OkStatus();
}

absl::Status UnknownSource(Program& program, std::string_view source) {
  if (program.index().empty()) return NoDebugData(program, "source lines");
  std::vector<std::string> names;
  for (const Dwarf_Die unit : program.index().Units()) {
    names.emplace_back(BaseName(StringOf(unit, DW_AT_name)));
  }
  std::string advice = DidYouMean(BaseName(source), names);
  if (advice.empty()) advice = "\n  `tracectl functions -v` shows the files that it does come from";
  if (!program.index().problem().empty()) advice += "\n  " + program.index().problem();
  return NotFound("UNKNOWN_SOURCE", fmt::format("no code of {} comes from {}{}", program.title(),
                                                Quoted(source), advice));
}

}  // namespace tracerd::symbols
