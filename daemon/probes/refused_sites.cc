#include "daemon/probes/refused_sites.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <string>

#include "lib/base/text.h"
#include "lib/plan/site_role.h"
#include "lib/tracefs/definition.h"

namespace tracerd::probes {
namespace {

constexpr char kReason[] = "the kernel refuses a probe there";
constexpr size_t kMaxNamed = 10;

// Those of entries and those of returns, which the kernel judges apart.
using Places = std::array<std::set<std::string>, 2>;

std::string KernelPlace(const internal::ResolvedSite& site) {
  return tracefs::PlaceOf(site, "").value_or("");
}

bool MakesEvent(const internal::ResolvedSite& site) { return plan::MakesEvents(site.role()); }

void Uncover(const Places& refused, internal::ResolvedProbe& probe) {
  v1::Probe& info = *probe.mutable_info();
  std::set<std::string> locations;
  for (int i = std::min(probe.sites_size(), info.sites_size()); i-- > 0;) {
    if (!refused[probe.sites(i).retprobe()].contains(KernelPlace(probe.sites(i)))) continue;
    locations.insert(info.sites(i).location());
    info.mutable_sites()->DeleteSubrange(i, 1);
    probe.mutable_sites()->DeleteSubrange(i, 1);
  }
  for (const std::string& location : locations) {
    v1::UncoveredSite& uncovered = *info.add_uncovered();
    uncovered.set_location(location);
    uncovered.set_reason(kReason);
  }
}

}  // namespace

std::vector<internal::ResolvedProbe> WithoutRefusedSites(
    std::vector<internal::ResolvedProbe> probes, kernel::Group& group) {
  Places places;
  for (const internal::ResolvedProbe& probe : probes) {
    for (const internal::ResolvedSite& site : probe.sites()) {
      places[site.retprobe()].insert(KernelPlace(site));
    }
  }
  const Places refused = {group.RefusedAmong(kernel::ProbeKind::kEntry, places[0]),
                          group.RefusedAmong(kernel::ProbeKind::kKernelReturn, places[1])};
  if (refused == Places()) return {};

  std::vector<internal::ResolvedProbe> kept;
  std::vector<std::string> left_out;
  for (internal::ResolvedProbe& probe : probes) {
    Uncover(refused, probe);
    if (std::ranges::any_of(probe.sites(), MakesEvent)) {
      kept.push_back(std::move(probe));
    } else {
      left_out.push_back(probe.function());
    }
  }
  if (kept.empty() || left_out.empty()) return kept;
  const size_t count = left_out.size();
  left_out.resize(std::min(count, kMaxNamed));
  kept.front().mutable_info()->add_notes(
      fmt::format("left out {} of the functions that match: {}{} ({})", count, Join(left_out, ", "),
                  count > kMaxNamed ? ", ..." : "", kReason));
  return kept;
}

}  // namespace tracerd::probes
