#include "daemon/syscalls/audience.h"

#include <algorithm>
#include <string>

#include "daemon/kernel/procfs.h"
#include "daemon/pipeline/watch.h"
#include "lib/base/fd.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::syscalls {
namespace {

void AddMembers(const std::string& cgroup, std::vector<uint32_t>& pids) {
  const absl::StatusOr<std::string> members = ReadFile(cgroup + "/cgroup.procs");
  if (!members.ok()) return;  // it is one of a cgroup's files, or has gone
  for (const std::string_view line : Split(*members, '\n')) {
    if (const auto pid = ParseInteger<uint32_t>(line); pid && *pid != 0) pids.push_back(*pid);
  }
  for (const std::string& name : ListDirectory(cgroup).value_or(std::vector<std::string>())) {
    AddMembers(cgroup + "/" + name, pids);
  }
}

std::vector<uint32_t> ProcessesOf(const capture::Target& target) {
  std::vector<uint32_t> pids = target.descendants;
  for (const capture::Task& process : target.processes) pids.push_back(process.tid);
  if (target.children && !pids.empty()) pids = kernel::WithDescendants(pids);
  for (const auto& [folder, inode] : target.cgroups) AddMembers(folder, pids);
  std::ranges::sort(pids);
  pids.erase(std::unique(pids.begin(), pids.end()), pids.end());
  return pids;
}

}  // namespace

Audience::Audience(const capture::Target& target) : observed_(target) {
  observed_.cpus.clear();
  observed_.start_at_exec = false;
  for (const capture::Task& process : target.processes) {
    if (target.start_at_exec) held_.insert(process.tid);
  }
  if (target.threads.empty()) return;
  const capture::Target whole = pipeline::Watch::Coverage(target);
  observed_.processes = whole.processes;
  observed_.children = whole.children;
  observed_.threads.clear();
  for (const capture::Task& thread : target.threads) threads_.insert(thread.tid);
  for (const uint32_t pid : ProcessesOf(observed_)) hidden_.insert(pid);
  for (const uint32_t pid : ProcessesOf(target)) hidden_.erase(pid);
}

std::vector<uint32_t> Audience::ListProcesses() const {
  const bool whole_machine = !observed_.per_task() && !observed_.by_cgroup();
  return whole_machine ? kernel::ListProcesses() : ProcessesOf(observed_);
}

void Audience::OnProcessFork(uint32_t parent_pid, uint32_t child_pid) {
  if (hidden_.contains(parent_pid)) {
    hidden_.insert(child_pid);
  } else {
    hidden_.erase(child_pid);
  }
}

}  // namespace tracerd::syscalls
