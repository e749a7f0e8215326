#include "daemon/pipeline/sink.h"

#include <algorithm>

namespace tracerd::pipeline {

std::vector<Growth> Sink::ReadCounters(std::optional<uint32_t> cpu) {
  std::vector<Growth> growth;
  for (size_t i = 0; i < seen_.size(); ++i) {
    const capture::EventSet::Member& member = events_.members()[i];
    if (cpu && member.cpu != *cpu) continue;
    // A count can dip for a moment while an exiting child hands its share to its parent.
    perf::Counts now = member.event.Read();
    now = {std::max(now.hits, seen_[i].hits), std::max(now.lost, seen_[i].lost)};
    const perf::Counts more{now.hits - seen_[i].hits, now.lost - seen_[i].lost};
    if (more.hits != 0 || more.lost != 0) growth.push_back({member.request, member.cpu, more});
    seen_[i] = now;
  }
  return growth;
}

}  // namespace tracerd::pipeline
