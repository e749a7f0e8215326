#include "lib/symbols/resolve/probes.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "lib/base/text.h"
#include "lib/symbols/places/locate.h"
#include "lib/symbols/resolve/calls.h"
#include "lib/symbols/resolve/contexts.h"
#include "lib/symbols/resolve/moved_plan.h"
#include "lib/symbols/values/compile.h"

namespace tracerd::symbols {
namespace {

using Kind = spec::Place::Kind;

constexpr char kMissedSemaphore[] =
    "the kernel cannot find this marker's semaphore while the file is being loaded, so it fires "
    "only in processes that had loaded it when the stream began, and in the stream's own COMMAND";

// Whether a value that is out of reach at an entry would be in memory after the prologue.
bool AwaitsPrologue(const SiteValues& values) {
  return std::ranges::any_of(values.unavailable, [](const auto& field) {
    return field.second == v1::MISSING_REASON_VECTOR_REGISTER ||
           field.second == v1::MISSING_REASON_UNSUPPORTED;
  });
}

size_t CountUnavailable(const ProbeValues& values) {
  size_t count = 0;
  for (const SiteValues& site : values.sites) count += site.unavailable.size();
  return count;
}

class ProbeMaker {
 public:
  ProbeMaker(Catalog& catalog, const Subject& subject, SourceFinder& sources,
             const spec::Probe& probe, const internal::Question& question)
      : catalog_(catalog),
        subject_(subject),
        program_(*subject.program),
        sources_(sources),
        probe_(probe),
        question_(question),
        file_(FileContextOf(catalog, program_,
                            NeedForDebugData(probe.arguments) == DebugDataNeed::kRequired)) {}

  absl::StatusOr<std::vector<internal::ResolvedProbe>> Run() {
    const LocateOptions options{
        .no_inlines = question_.scope().no_inlines(),
        .one_probe = !probe_.name.empty(),
        .reads_memory = !probe_.arguments.empty(),
        .returns = [this](const Function& function) { return ReturnOptionsFor(function); }};
    ASSIGN_OR_RETURN(std::vector<Placement> placements,
                     LocateProbe(catalog_, subject_, sources_, probe_, question_, options));
    std::vector<internal::ResolvedProbe> probes;
    std::vector<Function> skipped;
    absl::Status first_error;
    for (Placement& placement : placements) {
      absl::StatusOr<internal::ResolvedProbe> made = Make(placement);
      first_error.Update(made.status());
      if (made.ok()) {
        probes.push_back(*std::move(made));
      } else {
        skipped.push_back({NameFor(placement)});
      }
    }
    if (probes.empty()) return first_error;
    v1::Probe& first = *probes.front().mutable_info();
    for (const std::string& note : subject_.notes) first.add_notes(note);
    if (!skipped.empty()) first.add_notes(LeftOut(skipped, first_error));
    return probes;
  }

 private:
  ReturnOptions ReturnOptionsFor(const Function& function) {
    ReturnOptions options{.uretprobes = question_.uretprobes_pass_seccomp()};
    for (const CodeCopy& copy : function.copies) {
      if (copy.inlined()) continue;
      const Site entry{.address = copy.address, .moment = Moment::kEntry, .copy = copy.debug};
      const ReturnNeeds needs =
          NeedsOfReturn(file_, SiteContextOf(program_, entry), probe_.arguments);
      options.entries |= needs.entry_sites;
      options.uretprobes &= !needs.return_instructions;
    }
    return options;
  }

  absl::StatusOr<ProbeValues> Compile(std::span<const Site> sites) {
    std::vector<ProbeSite> contexts;
    for (const Site& site : sites) contexts.push_back({site.role, SiteContextOf(program_, site)});
    // What `$call` takes for a string may have no end.
    return CompileValues(file_, contexts, probe_.arguments,
                         {question_.unbounded_strings() && !HasCallArgument(probe_)});
  }

  // An entry is the cheapest site, but unoptimised code shows more once it has stored its
  // arguments.
  absl::StatusOr<ProbeValues> CompileAtBestSites(Placement& placement) {
    absl::StatusOr<ProbeValues> early = Compile(placement.sites);
    std::vector<Site> sites = placement.sites;
    bool moved = false;
    for (size_t i = 0; i < sites.size(); ++i) {
      if (sites[i].after_prologue == 0 || (early.ok() && !AwaitsPrologue(early->sites[i])))
        continue;
      sites[i] = MovedPastPrologue(sites[i]);
      moved = true;
    }
    if (!moved) return early;
    absl::StatusOr<ProbeValues> late = Compile(sites);
    if (!late.ok() || (early.ok() && CountUnavailable(*late) >= CountUnavailable(*early))) {
      return early;
    }
    placement.sites = std::move(sites);
    return late;
  }

  std::string NameFor(const Placement& placement) const {
    spec::Place place = probe_.place;
    if (const std::optional<Marker>& marker = placement.sites.front().marker) {
      place.provider = marker->provider;
      place.marker = marker->name;
    }
    std::string_view function = placement.function;
    if (function.empty()) function = place.function;
    if (function.empty()) function = BaseName(place.source);
    return spec::DefaultName(place, function);
  }

  std::string UniqueName(const std::string& wanted) {
    std::string name = wanted;
    for (int i = 1; !names_.insert(name).second; ++i) {
      const std::string suffix = fmt::format("_{}", i);
      const size_t group = wanted.find(':') + 1;
      name = wanted.substr(0, group + spec::kMaxNameBytes - suffix.size()) + suffix;
    }
    return name;
  }

  // The text of a line means little if the file was edited after the build.
  void NoteNewerSources(const v1::Probe& info, Placement& placement) {
    struct stat built {};
    const bool by_line = probe_.place.kind == Kind::kLine || probe_.place.kind == Kind::kPattern;
    if (!by_line || fstat(subject_.file.get(), &built) != 0) return;
    for (const v1::Site& site : info.sites()) {
      const SourceText* text = sources_.Find(site.source_file(), false);
      if (text == nullptr || text->modified_s <= built.st_mtim.tv_sec) continue;
      placement.Note(fmt::format("{} is newer than {}, so its lines may have moved",
                                 Quoted(text->path), program_.title()));
    }
  }

  v1::EventKind KindOfProbe() const {
    if (probe_.place.kind == Kind::kReturn) {
      return program_.kernel() ? v1::EVENT_KIND_KRETPROBE : v1::EVENT_KIND_URETPROBE;
    }
    return program_.kernel() ? v1::EVENT_KIND_KPROBE : v1::EVENT_KIND_UPROBE;
  }

  absl::StatusOr<internal::ResolvedProbe> Make(Placement& placement) {
    ASSIGN_OR_RETURN(ProbeValues values, CompileAtBestSites(placement));
    internal::ResolvedProbe probe;
    v1::Probe& info = *probe.mutable_info();
    for (size_t i = 0; i < placement.sites.size(); ++i) {
      MoveIfCheaper(program_, placement.sites[i], values.sites[i].plan);
      ASSIGN_OR_RETURN(*probe.add_sites(), AddressSite(program_, placement.sites[i]));
      *probe.mutable_sites()->rbegin()->mutable_plan() = std::move(values.sites[i].plan);
      v1::Site& site = *info.add_sites() = DescribeSite(program_, sources_, placement.sites[i]);
      if (site.missed_semaphore() != 0) placement.Note(kMissedSemaphore);
      const auto& unavailable = values.sites[i].unavailable;
      site.mutable_unavailable()->insert(unavailable.begin(), unavailable.end());
    }
    for (const Gap& gap : placement.uncovered) {
      v1::UncoveredSite& uncovered = *info.add_uncovered();
      uncovered.set_location(program_.LocationOf(gap.address));
      uncovered.set_reason(gap.reason);
    }
    for (v1::Field& field : values.fields) *info.add_fields() = std::move(field);
    for (const internal::FieldOrigin origin : values.origins) probe.add_origins(origin);
    for (std::string& note : values.notes) placement.Note(std::move(note));
    if (const std::string& problem = program_.index().problem(); !problem.empty()) {
      placement.Note(problem + ", so some copies of the code may not be covered");
    }
    NoteNewerSources(info, placement);
    for (const std::string& note : placement.notes) info.add_notes(ToUtf8(note));
    info.set_name(probe_.name.empty() ? UniqueName(NameFor(placement)) : probe_.name);
    info.set_kind(KindOfProbe());
    info.set_build_id(program_.identity().build_id);
    probe.set_function(ToUtf8(placement.function));
    SetCallRole(probe_.place, probe);
    probe.set_explicit_name(!probe_.name.empty());
    return probe;
  }

  Catalog& catalog_;
  const Subject& subject_;
  Program& program_;
  SourceFinder& sources_;
  const spec::Probe& probe_;
  const internal::Question& question_;
  FileContext file_;
  std::set<std::string> names_;
};

}  // namespace

absl::StatusOr<std::vector<internal::ResolvedProbe>> ResolveProbes(
    Catalog& catalog, const Subject& subject, SourceFinder& sources, const spec::Probe& probe,
    const internal::Question& question) {
  return ProbeMaker(catalog, subject, sources, probe, question).Run();
}

}  // namespace tracerd::symbols
