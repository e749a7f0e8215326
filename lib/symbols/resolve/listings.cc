#include "lib/symbols/resolve/listings.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "lib/base/text.h"
#include "lib/symbols/places/line_sites.h"
#include "lib/symbols/places/locate.h"
#include "lib/symbols/places/source_places.h"
#include "lib/symbols/resolve/contexts.h"
#include "lib/symbols/values/compile.h"

namespace tracerd::symbols {
namespace {

v1::ListFunctionsResponse ListMarkers(Program& program, std::string_view glob) {
  std::set<std::string> names;
  if (!program.kernel()) {
    for (const Marker& marker : ReadMarkers(*program.binary().elf())) {
      names.insert(spec::Spell(spec::Place{.kind = spec::Place::Kind::kMarker,
                                           .provider = ToUtf8(marker.provider),
                                           .marker = ToUtf8(marker.name)}));
    }
  }
  v1::ListFunctionsResponse response;
  for (const std::string& name : names) {
    if (GlobMatch(glob, name)) response.add_functions()->set_name(name);
  }
  return response;
}

// Functions of one name are listed once for each place that declares one.
void AddFunction(Program& program, const Function& function, v1::ListFunctionsResponse& response) {
  std::map<std::pair<std::string_view, uint32_t>, bool> inlined_only;
  for (const CodeCopy& copy : function.copies) {
    if (program.kernel() && program.kernel_rules().IsForbidden(copy.address)) continue;
    SourcePosition declared;
    if (copy.debug && !function.indirect) declared = program.paths().DeclarationOf(copy.debug->die);
    inlined_only.try_emplace({declared.file, declared.line}, true).first->second &= copy.inlined();
  }
  // A copy whose declaration is not recorded is most likely of the function that has one.
  if (inlined_only.size() > 1 && inlined_only.begin()->first.second == 0) {
    const bool inlined = inlined_only.extract(inlined_only.begin()).mapped();
    inlined_only.begin()->second &= inlined;
  }
  std::set<std::string> listed;
  for (const auto& [declared, only] : inlined_only) {
    spec::Place place{.function = ToUtf8(function.name)};
    const auto same_base = [&](const auto& other) {
      return BaseName(other.first.first) == BaseName(declared.first);
    };
    const size_t alike = std::ranges::count_if(inlined_only, same_base);
    if (alike < inlined_only.size()) {
      place.source = ToUtf8(alike == 1 ? BaseName(declared.first) : declared.first);
    }
    if (!listed.insert(place.source).second) continue;
    v1::FunctionInfo& info = *response.add_functions();
    info.set_name(spec::Spell(place));
    info.set_source_file(ToUtf8(declared.first));
    info.set_line(declared.second);
    info.set_inlined_only(only);
  }
}

absl::Status AddListing(SourceFinder& sources, std::string_view file, const FileLines& lines,
                        uint64_t first, uint64_t last, v1::Listing& listing) {
  const SourceText* text = sources.Find(file, true);
  listing.set_source_file(ToUtf8(file));
  listing.set_has_source(text != nullptr);
  last = std::min<uint64_t>(last, std::max<size_t>(lines.last, text ? text->lines.size() : 0));
  if (last > first + kMaxListedLines) {
    return LimitExceeded(fmt::format("{} has more lines than the limit of {}; name a range",
                                     Quoted(file), kMaxListedLines));
  }
  for (uint64_t number = std::max<uint64_t>(first, 1); number <= last; ++number) {
    v1::SourceLine& line = *listing.add_lines();
    line.set_line(number);
    if (text != nullptr) line.set_text(std::string(text->Line(number)));
    line.set_probeable(lines.statements.contains(number));
  }
  return absl::OkStatus();
}

// An optimiser leaves the last lines of a function without code, up to its closing brace.
uint32_t EndOf(const Definition& definition, const SourceText* text) {
  constexpr uint32_t kReach = 20;
  if (text == nullptr) return definition.lines.last;
  const std::string_view heading = text->Line(definition.declared.line);
  const std::string closing =
      std::string(heading.substr(0, heading.find_first_not_of(" \t"))) + "}";
  if (Trim(heading).ends_with('}')) return definition.lines.last;
  for (uint32_t line = definition.lines.last; line < definition.lines.last + kReach; ++line) {
    if (text->Line(line).starts_with(closing)) return line;
  }
  return definition.lines.last;
}

size_t CountInVectorRegisters(const std::vector<v1::VariableInfo>& variables) {
  return std::ranges::count(variables, v1::MISSING_REASON_VECTOR_REGISTER,
                            &v1::VariableInfo::missing);
}

}  // namespace

absl::StatusOr<v1::ListFunctionsResponse> ListFunctions(Program& program, std::string_view glob) {
  if (glob.starts_with('%')) return ListMarkers(program, glob);
  v1::ListFunctionsResponse response;
  for (const Function& function : FindFunctions(program, glob.empty() ? "*" : glob, "").functions) {
    AddFunction(program, function, response);
  }
  return response;
}

absl::StatusOr<v1::ListLinesResponse> ListLines(Program& program, SourceFinder& sources,
                                                const spec::LineRange& range) {
  v1::ListLinesResponse response;
  if (range.function.empty()) {
    for (const auto& [file, lines] : LinesOfSource(program, range.source)) {
      RETURN_IF_ERROR(
          AddListing(sources, file, lines, range.first, range.last, *response.add_listings()));
    }
    if (response.listings().empty()) return UnknownSource(program, range.source);
    return response;
  }
  const FunctionMatches matches = FindFunctions(program, range.function, range.source);
  if (matches.functions.empty()) return UnknownFunction(program, range.function, range.source);
  for (const Function& function : matches.functions) {
    for (Definition& definition : DefinitionsOf(program, function)) {
      const auto& [file, first, column] = definition.declared;
      v1::Listing& listing = *response.add_listings();
      listing.set_function(spec::SpellFunction(ToUtf8(function.name)));
      listing.set_declaration_line(first);
      definition.lines.statements[first];  // `FUNC:0` is the entry
      const uint64_t last = std::min<uint64_t>(EndOf(definition, sources.Find(file, true)),
                                               uint64_t{first} + range.last);
      RETURN_IF_ERROR(AddListing(sources, file, definition.lines, uint64_t{first} + range.first,
                                 last, listing));
    }
  }
  if (response.listings().empty()) {
    return NoDebugData(program, "the lines of " + Quoted(range.function));
  }
  return response;
}

absl::StatusOr<v1::ListVariablesResponse> ListVariables(Catalog& catalog, Program& program,
                                                        SourceFinder& sources,
                                                        const spec::Place& place, bool no_inlines) {
  const LocateOptions options{.no_inlines = no_inlines,
                              .one_probe = true,
                              .reads_memory = true,
                              .returns = [](const Function&) { return ReturnOptions{true}; }};
  ASSIGN_OR_RETURN(const std::vector<Placement> placements,
                   Locate(program, sources, place, options));
  const FileContext file = FileContextOf(catalog, program, true);
  v1::ListVariablesResponse response;
  absl::Status first_error;
  for (Site site : placements.front().sites) {
    // What a return probe can report is what was there at the entry.
    if (site.role != internal::SITE_ROLE_HIT && site.role != internal::SITE_ROLE_ENTRY) continue;
    auto variables = VariablesAt(file, SiteContextOf(program, site));
    if (variables.ok() && site.after_prologue != 0 && CountInVectorRegisters(*variables) != 0) {
      site = MovedPastPrologue(site);
      variables = VariablesAt(file, SiteContextOf(program, site));
    }
    first_error.Update(variables.status());
    if (!variables.ok()) continue;
    v1::SiteVariables& listed = *response.add_sites();
    *listed.mutable_site() = DescribeSite(program, sources, site);
    for (v1::VariableInfo& variable : *variables) *listed.add_variables() = std::move(variable);
  }
  if (response.sites().empty()) RETURN_IF_ERROR(first_error);
  return response;
}

}  // namespace tracerd::symbols
