// The four answers of `sched`.

#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "client/tracectl/ranking/host_names.h"
#include "client/tracectl/ranking/ranking.h"
#include "client/tracectl/sched/scheduler.h"

namespace tracerd::tracectl {

struct SchedViewSettings {
  bool json = false;
  bool quote_int64 = false;
  RankSettings rank;
  uint64_t slower_than_ns = 0;
  std::vector<uint32_t> cpus;  // empty for all
};

// `hosts` must outlast the view.
using SchedViewOr = absl::StatusOr<std::unique_ptr<SchedView>>;
SchedViewOr MakeLatencyView(const SchedViewSettings& settings, const HostNames& hosts);
SchedViewOr MakeOffCpuView(const SchedViewSettings& settings, const HostNames& hosts);
SchedViewOr MakeTimelineView(const SchedViewSettings& settings, const HostNames& hosts);
SchedViewOr MakeMapView(const SchedViewSettings& settings, const HostNames& hosts);

}  // namespace tracerd::tracectl
