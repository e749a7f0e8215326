// Whose events to capture, checked against the machine.

#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "daemon/kernel/cgroups.h"
#include "daemon/kernel/credentials.h"
#include "lib/base/status.h"
#include "tracerd/v1/stream.pb.h"

namespace tracerd::capture {

struct Task {
  uint32_t tid = 0;
  uint64_t start_ticks = 0;  // tells it from a later task with the same id

  auto operator<=>(const Task&) const = default;
};

// Every list is sorted, so that equal targets compare equal.
struct Target {
  std::vector<Task> processes;
  std::vector<Task> threads;
  bool children = true;
  bool start_at_exec = false;
  kernel::CgroupPatterns patterns;
  std::map<std::string, uint64_t> cgroups;    // what those match now; see CgroupTree::Match()
  std::vector<uint32_t> descendants;          // of `processes`, also those that init has adopted
  std::vector<uint32_t> cpus;                 // empty for all
  std::vector<uint32_t> uids;                 // empty for all; the kernel cannot select by user
  std::optional<kernel::Credentials> viewer;  // only tasks that this user could ptrace
  bool with_own = false;                      // the daemon and its clients are not left out

  bool per_task() const { return !processes.empty() || !threads.empty(); }
  bool by_cgroup() const { return patterns != kernel::CgroupPatterns(); }

  auto operator<=>(const Target&) const = default;
};

// Directly, or as units, containers or pods.
inline bool NamesCgroups(const v1::Target& target) {
  return !target.cgroups().empty() || !target.units().empty() || !target.containers().empty() ||
         !target.pods().empty();
}

// The ids in `request` are as the process `caller_pid` sees them. Leaves `cgroups` to the caller.
absl::StatusOr<Target> ResolveTarget(const v1::Target& request, uint32_t caller_pid,
                                     const std::optional<kernel::Credentials>& viewer);

// Whether the thread still runs, or with `whole_process`, any thread of its process.
bool IsAlive(const Task& task, bool whole_process);

// The threads that `target.processes` covers at this moment.
std::vector<uint32_t> ThreadsOfProcesses(const Target& target);

}  // namespace tracerd::capture
