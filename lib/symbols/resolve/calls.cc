#include "lib/symbols/resolve/calls.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <string>

#include "lib/base/text.h"
#include "lib/symbols/files/libraries.h"
#include "lib/symbols/places/import_sites.h"

namespace tracerd::symbols {
namespace {

using Kind = spec::Place::Kind;
using Placements = std::vector<Placement>;

constexpr std::string_view kStartUpCode[] = {"_start",
                                             "_init",
                                             "_fini",
                                             "frame_dummy",
                                             "register_tm_clones",
                                             "deregister_tm_clones",
                                             "__do_global_dtors_aux",
                                             "_dl_relocate_static_pie",
                                             "__libc_csu_init",
                                             "__libc_csu_fini"};

// The symbols that the loader finds in `library` before any other of the file's libraries.
absl::StatusOr<std::set<std::string, std::less<>>> SuppliedBy(Catalog& catalog,
                                                              const Subject& subject,
                                                              const internal::Question& question,
                                                              std::string_view library) {
  const std::vector<std::string> first(question.scope().library_path().begin(),
                                       question.scope().library_path().end());
  std::vector<std::string> paths = LibrariesOf(catalog.host(), subject.name, first);
  for (const internal::TargetFiles& target : question.targets()) {
    if (target.root() != subject.name.root) continue;
    paths.insert(paths.end(), target.libraries().begin(), target.libraries().end());
  }
  std::set<std::string, std::less<>> earlier;
  std::vector<std::string> names;
  for (const std::string& path : paths) {
    const auto program = catalog.Peek({subject.name.root, path});
    if (!program.ok()) continue;
    std::set<std::string, std::less<>> own;
    for (const Symbol& symbol : ReadSymbols(*(*program)->binary().elf())) {
      if (symbol.exported && !earlier.contains(symbol.name)) own.emplace(symbol.name);
    }
    if (HasShortName(path, library)) return own;
    earlier.merge(own);
    const std::string name(BaseName(path).substr(0, BaseName(path).find(".so")));
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return NotFound(
      "FILE_NOT_FOUND",
      fmt::format("{} does not load the library {}\n  it loads {}", subject.program->title(),
                  Quoted(library), names.empty() ? "none" : Printable(Join(names, ", "))));
}

// A probe that never fires. Its one site waits for a jump that no site reports.
Placements WithoutReturn(Placement entry) {
  const auto hit = std::ranges::find_if(entry.sites, MakesEvent);
  const Site site{.address = hit->address,
                  .role = internal::SITE_ROLE_TAIL_RETURN,
                  .moment = Moment::kAfterReturn};
  return {{.function = std::move(entry.function), .sites = {site}}};
}

}  // namespace

bool HasCallArgument(const spec::Probe& probe) {
  return std::ranges::any_of(probe.arguments, [](const spec::Argument& argument) {
    return argument.value.kind == spec::Expression::Kind::kCall;
  });
}

absl::StatusOr<Placements> LocateProbe(Catalog& catalog, const Subject& subject,
                                       SourceFinder& sources, const spec::Probe& probe,
                                       const internal::Question& question,
                                       const LocateOptions& options) {
  Program& program = *subject.program;
  const std::optional<std::string_view> library = ImportedFrom(probe.place);
  std::optional<std::set<std::string, std::less<>>> supplied;
  if (library && !library->empty() && !program.kernel()) {
    ASSIGN_OR_RETURN(supplied, SuppliedBy(catalog, subject, question, *library));
  }
  const auto wanted = [&](std::string_view name) { return !supplied || supplied->contains(name); };
  const auto locate = [&](const spec::Place& place, const LocateOptions& how) {
    return library ? PlaceImports(program, place, how.one_probe, wanted)
                   : Locate(program, sources, place, how);
  };
  if (!HasCallArgument(probe)) return locate(probe.place, options);

  const bool returns = probe.place.kind == Kind::kReturn;
  if (!returns && probe.place.kind != Kind::kEntry) {
    return InvalidArgument(
        "NOT_AT_ENTRY", "$call is only known at an entry or a return; probe FUNC or FUNC%return");
  }
  LocateOptions adapted = options;
  adapted.no_inlines |= returns;
  absl::StatusOr<Placements> found = locate(probe.place, adapted);
  const std::string reason = ReasonOf(found.status());
  if (returns && (reason == "CANNOT_PROBE" || reason == "NO_CODE")) {
    spec::Place entry = probe.place;
    entry.kind = Kind::kEntry;
    ASSIGN_OR_RETURN(Placements entries, locate(entry, options));
    return WithoutReturn(std::move(entries.front()));
  }
  ASSIGN_OR_RETURN(Placements placements, std::move(found));
  const auto starts_up = [](const Placement& placement) {
    return std::ranges::count(kStartUpCode, placement.function) != 0;
  };
  const std::vector<std::string> notes = placements.front().notes;
  if (!std::ranges::all_of(placements, starts_up)) std::erase_if(placements, starts_up);
  for (const std::string& note : notes) placements.front().Note(note);
  // The tree itself shows which calls have no return, or no result.
  if (returns) {
    for (Placement& placement : placements) placement.notes.clear();
  }
  return placements;
}

void SetCallRole(const spec::Place& place, internal::ResolvedProbe& probe) {
  const bool imported = ImportedFrom(place).has_value();
  // One instruction can follow a call into a library, begin a function, call a library and return,
  // which happen in that order.
  if (place.kind == Kind::kEntry) {
    probe.set_call_role(v1::CALL_ROLE_ENTRY);
    probe.set_precedence(imported ? -1 : 0);
  } else if (place.kind == Kind::kReturn) {
    probe.set_call_role(v1::CALL_ROLE_RETURN);
    probe.set_precedence(imported ? 1 : -2);
  }
}

}  // namespace tracerd::symbols
