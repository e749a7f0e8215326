#include "daemon/pipeline/process_table.h"

#include <fmt/format.h>

#include <atomic>

#include "daemon/kernel/procfs.h"
#include "lib/base/clock.h"

namespace tracerd::pipeline {
namespace {

// For how long an entry is kept that no record will update: that of a thread that has exited but
// may still run in the kernel, or of one that may lie outside the target.
constexpr uint64_t kLingerNs = kNsPerSecond;

// Every CPU's idle thread has the id 0. Real ids are below 2^22.
constexpr uint32_t kFirstIdleKey = 1U << 30;

std::vector<Ancestor> ReadAncestors(uint32_t pid) {
  std::vector<Ancestor> ancestors;
  while (pid != 0 && ancestors.size() <= kMaxAncestors) {
    auto stat = kernel::ReadTaskStat(pid);
    if (!stat) break;
    ancestors.push_back({pid, std::move(stat->comm)});
    pid = stat->parent_pid;
  }
  return ancestors;
}

void DescribeCmdline(const Cmdline& cmdline, v1::Task& task) {
  for (ByteCursor cursor(cmdline.arguments); !cursor.rest().empty();) {
    task.add_cmdline(std::string(cursor.TakeCString()));
  }
  if (cmdline.truncated) task.add_truncated("cmdline");
}

void DescribeAncestors(const std::vector<Ancestor>& ancestors, v1::Task& task) {
  for (const Ancestor& ancestor : ancestors) {
    if (task.ancestors_size() == kMaxAncestors) return task.add_truncated("ancestors");
    v1::Ancestor& out = *task.add_ancestors();
    out.set_pid(ancestor.pid);
    out.set_comm(ancestor.comm);
  }
}

}  // namespace

std::optional<Cmdline> ReadCmdline(uint32_t pid) {
  std::optional<std::string> text = kernel::ReadCmdline(pid);
  if (!text) return std::nullopt;
  if (text->size() <= kMaxCmdlineBytes) return Cmdline{*std::move(text)};
  return Cmdline{text->substr(0, kMaxCmdlineBytes) + '\0', true};
}

ProcessTable::ProcessTable(Details details, bool track_uid,
                           std::optional<kernel::Credentials> viewer)
    : details_(details),
      track_uid_(track_uid),
      viewer_(std::move(viewer)),
      zero_is_idle_(kernel::InInitialPidNamespace()) {}

template <typename Result, typename Read>
Result ProcessTable::IfVisible(uint32_t tid, Result otherwise, const Read& read) const {
  if (!viewer_) return read();
  const kernel::TaskHandle task(tid);
  Result result = read();
  return task.IsOpenTo(*viewer_) ? result : otherwise;
}

std::optional<Cmdline> ProcessTable::CurrentCmdline(const Thread& thread) const {
  return IfVisible(thread.pid, std::optional<Cmdline>(), [&] {
    std::optional<Cmdline> cmdline = ReadCmdline(thread.pid);
    const bool same = thread.process->exe && kernel::ReadExe(thread.pid) == thread.process->exe;
    return same ? cmdline : std::nullopt;
  });
}

std::shared_ptr<Process> ProcessTable::ReadProcess(uint32_t pid) const {
  return IfVisible(pid, std::make_shared<Process>(), [&] { return ReadAnyProcess(pid); });
}

std::shared_ptr<Process> ProcessTable::ReadAnyProcess(uint32_t pid) const {
  auto process = std::make_shared<Process>();
  if (details_.exe || details_.cmdline) process->exe = kernel::ReadExe(pid);
  if (details_.cmdline) process->cmdline = ReadCmdline(pid);
  if (!details_.ppid && !details_.ancestors) return process;
  if (const auto stat = kernel::ReadTaskStat(pid)) {
    process->ppid = stat->parent_pid;
    if (details_.ancestors) process->ancestors = ReadAncestors(stat->parent_pid);
  }
  return process;
}

Thread ProcessTable::ReadThread(uint32_t pid, uint32_t tid,
                                std::shared_ptr<Process> process) const {
  const Thread unknown{.pid = pid, .tid = tid, .process = std::move(process)};
  return IfVisible(tid, unknown, [&] {
    Thread thread = unknown;
    if (auto stat = kernel::ReadTaskStat(tid)) thread.comm = std::move(stat->comm);
    if (const auto status = track_uid_ ? kernel::ReadTaskStatus(tid) : std::nullopt) {
      thread.uid = status->real_uid;
    }
    return thread;
  });
}

std::vector<Thread> ProcessTable::Snapshot(std::span<const uint32_t> pids) const {
  std::vector<Thread> threads;
  for (const uint32_t pid : pids) {
    const std::shared_ptr<Process> process = ReadProcess(pid);
    for (const uint32_t tid : kernel::ListThreads(pid)) {
      Thread thread = ReadThread(pid, tid, process);
      if (thread.comm) threads.push_back(std::move(thread));
    }
  }
  return threads;
}

void ProcessTable::Seed(std::vector<Thread> threads) {
  for (Thread& thread : threads) {
    const uint32_t tid = thread.tid;
    threads_.try_emplace(tid, std::move(thread));
  }
}

Thread& ProcessTable::Lookup(uint32_t pid, uint32_t tid, uint64_t time_ns, uint32_t cpu) {
  const uint32_t key = tid == 0 ? kFirstIdleKey + cpu : tid;
  if (const auto found = threads_.find(key); found != threads_.end()) {
    if (time_ns <= found->second.expires_ns) return found->second;
  }
  if (tid == 0) {
    Thread& idle = threads_[key];
    if (zero_is_idle_) idle = {.comm = fmt::format("swapper/{}", cpu), .uid = 0};
    return idle;
  }
  Thread& thread = threads_[key] = ReadThread(pid, tid, ReadProcess(pid));
  Expire(key, thread, time_ns);
  return thread;
}

void ProcessTable::Expire(uint32_t key, Thread& thread, uint64_t time_ns) {
  thread.expires_ns = time_ns + kLingerNs;
  expiring_.emplace_back(thread.expires_ns, key);
  for (; expiring_.front().first < time_ns; expiring_.pop_front()) {
    const auto found = threads_.find(expiring_.front().second);
    if (found == threads_.end() || found->second.expires_ns >= time_ns) continue;
    threads_.erase(found);
    last_ = nullptr;
  }
}

void ProcessTable::OnFork(const perf::TaskChange& change, uint64_t time_ns) {
  if (change.tid == 0) return;
  const Thread& parent = Lookup(change.parent_pid, change.parent_tid, time_ns);
  Thread child{.pid = change.pid,
               .tid = change.tid,
               .comm = parent.comm,
               .uid = parent.uid,
               .process = parent.process};
  if (change.pid != change.parent_pid) {
    child.process = std::make_shared<Process>(*parent.process);
    child.process->ppid = change.parent_pid;
    if (auto& ancestors = child.process->ancestors) {
      const auto leader = threads_.find(change.parent_pid);
      const Thread& named = leader != threads_.end() ? leader->second : parent;
      ancestors->insert(ancestors->begin(), {change.parent_pid, named.comm.value_or("")});
      if (ancestors->size() > kMaxAncestors + 1) ancestors->pop_back();
    }
  }
  threads_[change.tid] = std::move(child);
}

void ProcessTable::OnExit(uint32_t tid, uint64_t time_ns) {
  if (const auto found = threads_.find(tid); found != threads_.end()) {
    Expire(tid, found->second, time_ns);
  }
}

void ProcessTable::OnRename(const perf::TaskText& name, bool exec, uint64_t time_ns) {
  if (name.tid == 0) return;
  Thread& thread = Lookup(name.pid, name.tid, time_ns);
  thread.comm = name.text;
  thread.task_key = 0;
  if (!exec) return;
  // A thread that execs takes the id of its process, whose first thread has just exited.
  thread.expires_ns = UINT64_MAX;
  thread.process = std::make_shared<Process>(Process{.ppid = thread.process->ppid,
                                                     .ancestors = thread.process->ancestors,
                                                     .exec_ns = details_.cmdline ? time_ns : 0,
                                                     .awaits_exe = true});
}

void ProcessTable::OnMapping(const perf::TaskText& file) {
  // An exec maps the program before anything else. Anonymous memory has names such as "//anon".
  const auto found = threads_.find(file.tid);
  if (found == threads_.end() || !found->second.process->awaits_exe) return;
  if (!file.text.starts_with('/') || file.text.starts_with("//")) return;
  found->second.process->exe = file.text;
  found->second.process->awaits_exe = false;
  found->second.task_key = 0;
}

std::vector<uint32_t> ProcessTable::LiveProcesses() const {
  std::vector<uint32_t> pids;
  for (const auto& [tid, thread] : threads_) {
    if (tid == thread.pid && thread.expires_ns == UINT64_MAX) pids.push_back(tid);
  }
  return pids;
}

void ProcessTable::Forget() {
  threads_.clear();
  expiring_.clear();
  last_ = nullptr;
}

void ProcessTable::Describe(Thread& thread) const {
  static std::atomic<uint64_t> keys_used = 0;  // a feed may move from one table to another
  thread.task_key = ++keys_used;
  v1::Task& task = thread.task;
  task.Clear();
  task.set_pid(thread.pid);
  task.set_tid(thread.tid);

  const auto describe = [&](const char* name, bool wanted, const auto& fact, const auto& set) {
    if (wanted && fact) set(*fact);
    if (wanted && !fact) (*task.mutable_missing())[name] = v1::MISSING_REASON_PROCESS_UNKNOWN;
  };
  const Process& process = *thread.process;
  describe("comm", true, thread.comm, [&](const auto& comm) { task.set_comm(comm); });
  describe("uid", details_.uid, thread.uid, [&](uint32_t uid) { task.set_uid(uid); });
  describe("ppid", details_.ppid, process.ppid, [&](uint32_t ppid) { task.set_ppid(ppid); });
  describe("exe", details_.exe, process.exe, [&](const auto& exe) { task.set_exe(exe); });
  describe("cmdline", details_.cmdline, process.cmdline,
           [&](const auto& cmdline) { DescribeCmdline(cmdline, task); });
  describe("ancestors", details_.ancestors, process.ancestors,
           [&](const auto& ancestors) { DescribeAncestors(ancestors, task); });
  if (!details_.needs_cgroup()) return;
  const Workload workload = thread.workload != nullptr ? *thread.workload : Workload();
  describe("unit", details_.unit, workload.unit, [&](const auto& name) { task.set_unit(name); });
  describe("container", details_.container, workload.container,
           [&](const auto& name) { task.set_container(name); });
  describe("pod", details_.pod, workload.pod, [&](const auto& name) { task.set_pod(name); });
}

}  // namespace tracerd::pipeline
