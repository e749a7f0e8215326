#include "daemon/pipeline/return_watch.h"

#include <algorithm>
#include <vector>

namespace tracerd::pipeline {
namespace {

// A uprobe's record begins with the common fields and the probe's address.
constexpr size_t kArgumentsOffset = 16;

}  // namespace

absl::StatusOr<std::unique_ptr<ReturnWatch>> ReturnWatch::Open(std::span<const std::string> places,
                                                               capture::Target target,
                                                               MappingWatch& mappings,
                                                               kernel::Kernel& kernel,
                                                               capture::Rings& rings) {
  std::vector<std::string> sites;
  for (const std::string& place : places) sites.push_back(place + " slot=%sp to=+0(%sp)");
  ReturnProbe probe;
  ASSIGN_OR_RETURN(probe.definition, kernel.group->Define(kernel::ProbeKind::kEntry, sites));
  const capture::EventRequest request{
      .attributes = perf::SamplerAttributes(probe.definition->format().id),
      .place_everywhere = !kernel.features.stable_inheritance.available};
  target.cpus.clear();  // a call can move between CPUs
  ASSIGN_OR_RETURN(auto events, capture::EventSet::Open({&request, 1}, target, rings));
  return std::make_unique<ReturnWatch>(std::move(probe), std::move(events), mappings);
}

void ReturnWatch::OnRecord(const perf::Record& record, Origin /*origin*/,
                           tracefs::ProbeHit* /*decoded*/) {
  if (record.type != PERF_RECORD_SAMPLE || record.time_ns <= distrusted_until_ns_) return;
  ByteCursor cursor(record.body);
  cursor.Take(kArgumentsOffset);
  const auto slot = cursor.Read<uint64_t>();
  const auto address = cursor.Read<uint64_t>();
  if (cursor.ok()) mappings_.OnHijack(record.tid, slot, address);
}

// A call that was missed would be given the caller of an earlier one at the same depth.
void ReturnWatch::OnGrowth(std::span<const Growth> growth, uint64_t until_ns) {
  if (std::ranges::all_of(growth, [](const Growth& one) { return one.counts.lost == 0; })) return;
  mappings_.ForgetHijacks();
  distrusted_until_ns_ = until_ns;
}

}  // namespace tracerd::pipeline
