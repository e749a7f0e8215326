// Finding the cgroups that perf events can observe.

#pragma once

#include <string>
#include <string_view>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace tracerd::kernel {

// Where the hierarchy with the perf_event controller is mounted.
absl::StatusOr<std::string> PerfCgroupMount();

// The cgroup's folder. `path` lies within that hierarchy, or under its mount point.
absl::StatusOr<std::string> FindCgroup(std::string_view path);

// The folder of a running systemd unit's cgroup. A name without a suffix is a service.
absl::StatusOr<std::string> FindUnitCgroup(std::string_view unit);

}  // namespace tracerd::kernel
