// Finds out by trial which sites the kernel refuses, so that they do not cost a spec its others.
//
// The worker leaves most of them out beforehand. But without the kernel's debug file, it cannot see
// which functions are blacklisted or lack ftrace's hook.

#pragma once

#include <vector>

#include "daemon/kernel/group.h"
#include "tracerd/internal/resolved.pb.h"

namespace tracerd::probes {

// The kernel's `probes` without those sites, and with notes that say so. Empty if it refuses none
// of them, or if no probe is left.
std::vector<internal::ResolvedProbe> WithoutRefusedSites(
    std::vector<internal::ResolvedProbe> probes, kernel::Group& group);

}  // namespace tracerd::probes
