// The persistent probes on disk.

#pragma once

#include "daemon/probes/probe.h"
#include "daemon/state/state_dir.h"
#include "tracerd/internal/state.pb.h"

namespace tracerd::probes {

inline constexpr char kProbesFile[] = "probes.json";

// With the registry's lock. Leaves out those that are not persistent.
internal::ProbesFile ToStored(const Probes& probes);

// The probes, with families that are waiting and not tracked yet.
absl::StatusOr<Probes> LoadStored(const state::StateDir& state);

}  // namespace tracerd::probes
