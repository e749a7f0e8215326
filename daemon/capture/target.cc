#include "daemon/capture/target.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/kernel/cgroups.h"
#include "daemon/kernel/cpus.h"
#include "daemon/kernel/procfs.h"
#include "daemon/kernel/users.h"

namespace tracerd::capture {
namespace {

template <typename T>
void SortUnique(std::vector<T>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

absl::StatusOr<Task> ResolveTask(uint32_t id, bool process, uint32_t caller_pid,
                                 const std::optional<kernel::Credentials>& viewer) {
  const absl::StatusOr<uint32_t> translated = kernel::TranslateTid(id, caller_pid);
  if (viewer && !(translated.ok() && kernel::TaskHandle(*translated).IsOpenTo(*viewer))) {
    return kernel::NotOwnTask(id);
  }
  ASSIGN_OR_RETURN(const uint32_t tid, translated);
  if (viewer && !kernel::YamaAllows(caller_pid, tid)) {
    return Error(absl::StatusCode::kPermissionDenied, "DENIED",
                 fmt::format("kernel.yama.ptrace_scope does not let you ptrace {}\n  with the "
                             "scope 1, start the program with -- COMMAND",
                             id));
  }
  const auto stat = kernel::ReadTaskStat(tid);
  const auto status = kernel::ReadTaskStatus(tid);
  const Task task{tid, stat ? stat->start_ticks : 0};
  if (!status || !IsAlive(task, process)) {
    return NotFound("NO_SUCH_PROCESS", fmt::format("no such {}: {} has exited or never ran",
                                                   process ? "process" : "thread", id));
  }
  if (process && status->pid != tid) {
    return InvalidArgument("BAD_TARGET",
                           fmt::format("{} is a thread of the process {}\n  use -t for the thread, "
                                       "or -p {} for the process",
                                       id, status->pid, status->pid));
  }
  return task;
}

}  // namespace

absl::StatusOr<Target> ResolveTarget(const v1::Target& request, uint32_t caller_pid,
                                     const std::optional<kernel::Credentials>& viewer) {
  Target target{.children = !request.no_children(),
                .start_at_exec = request.start_at_exec(),
                .viewer = viewer};
  for (const uint32_t pid : request.pids()) {
    ASSIGN_OR_RETURN(target.processes.emplace_back(), ResolveTask(pid, true, caller_pid, viewer));
  }
  for (const uint32_t tid : request.tids()) {
    ASSIGN_OR_RETURN(target.threads.emplace_back(), ResolveTask(tid, false, caller_pid, viewer));
  }
  for (const std::string& user : request.users()) {
    ASSIGN_OR_RETURN(target.uids.emplace_back(), kernel::FindUser(user));
  }
  const std::vector<uint32_t> present = kernel::PresentCpus();
  for (const uint32_t cpu : request.cpus()) {
    if (!std::ranges::binary_search(present, cpu)) {
      return InvalidArgument(
          "BAD_TARGET", fmt::format("there is no CPU {}: the last is {}", cpu, present.back()));
    }
    target.cpus.push_back(cpu);
  }
  for (const std::string& path : request.cgroups()) {
    ASSIGN_OR_RETURN(target.patterns.folders.emplace_back(),
                     kernel::CgroupPattern(path, request.wait()));
  }
  for (const std::string& unit : request.units()) {
    ASSIGN_OR_RETURN(target.patterns.units.emplace_back(),
                     kernel::UnitPattern(unit, request.wait()));
  }
  for (const std::string& word : request.containers()) {
    ASSIGN_OR_RETURN(const auto patterns, kernel::ContainerPatterns(word, request.wait()));
    std::ranges::copy(patterns, std::back_inserter(target.patterns.containers));
  }
  for (const std::string& word : request.pods()) {
    ASSIGN_OR_RETURN(target.patterns.pods.emplace_back(), kernel::PodPattern(word, request.wait()));
  }

  if (target.per_task() && target.by_cgroup()) {
    return InvalidArgument("BAD_TARGET", "a target cannot name both processes and cgroups");
  }
  if (target.start_at_exec && target.processes.empty()) {
    return InvalidArgument("BAD_TARGET", "start_at_exec needs a process");
  }
  SortUnique(target.processes);
  SortUnique(target.threads);
  SortUnique(target.patterns.folders);
  SortUnique(target.patterns.units);
  SortUnique(target.patterns.containers);
  SortUnique(target.patterns.pods);
  SortUnique(target.uids);
  SortUnique(target.cpus);
  return target;
}

bool IsAlive(const Task& task, bool whole_process) {
  const auto stat = kernel::ReadTaskStat(task.tid);
  if (!stat || stat->start_ticks != task.start_ticks) return false;
  return !stat->exited || (whole_process && kernel::ListThreads(task.tid).size() > 1);
}

std::vector<uint32_t> ThreadsOfProcesses(const Target& target) {
  std::vector<uint32_t> pids = target.descendants;
  for (const Task& process : target.processes) {
    if (IsAlive(process, true)) pids.push_back(process.tid);
  }
  // A process that waits for its exec has no children, which spares a walk over all of /proc.
  if (target.children && !target.start_at_exec && !pids.empty()) {
    pids = kernel::WithDescendants(pids);
  }
  std::vector<uint32_t> tids;
  for (const uint32_t pid : pids) {
    std::ranges::copy(kernel::ListThreads(pid), std::back_inserter(tids));
  }
  SortUnique(tids);
  return tids;
}

}  // namespace tracerd::capture
