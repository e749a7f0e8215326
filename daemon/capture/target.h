// Whose events to capture, checked against the machine.

#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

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
  std::vector<std::string> cgroups;  // folders, of which none lies within another
  std::vector<uint32_t> cpus;        // empty for all
  std::vector<uint32_t> uids;        // empty for all; the kernel cannot select by user

  bool per_task() const { return !processes.empty() || !threads.empty(); }

  auto operator<=>(const Target&) const = default;
};

// The ids in `request` are as the process `caller_pid` sees them.
absl::StatusOr<Target> ResolveTarget(const v1::Target& request, uint32_t caller_pid);

// Whether the thread still runs, or with `whole_process`, any thread of its process.
bool IsAlive(const Task& task, bool whole_process);

// The threads that `target.processes` covers at this moment.
std::vector<uint32_t> ThreadsOfProcesses(const Target& target);

// Changes when one of the target's cgroups is removed or made anew, as when a unit restarts.
std::vector<uint64_t> CgroupIdentities(const Target& target);

}  // namespace tracerd::capture
