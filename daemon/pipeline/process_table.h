// Who each thread is, as of the record that is being handled.

#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "daemon/kernel/credentials.h"
#include "daemon/pipeline/cgroup_names.h"
#include "lib/event/details.h"
#include "lib/perf/record.h"
#include "tracerd/v1/event.pb.h"

namespace tracerd::pipeline {

inline constexpr size_t kMaxAncestors = 64;
inline constexpr size_t kMaxCmdlineBytes = 32 * 1024;

using event::Details;

struct Ancestor {
  uint32_t pid = 0;
  std::string comm;
};

struct Cmdline {
  std::string arguments;  // each with its NUL
  bool truncated = false;
};

// What is not set is unknown, or was not wanted.
struct Process {
  std::optional<uint32_t> ppid;
  std::optional<std::string> exe;
  std::optional<Cmdline> cmdline;
  std::optional<std::vector<Ancestor>> ancestors;  // up to one more than kMaxAncestors
  uint64_t exec_ns = 0;                            // of an exec whose arguments are not known yet
  bool awaits_exe = false;
};

struct Thread {
  uint32_t pid = 0;
  uint32_t tid = 0;
  std::optional<std::string> comm;
  std::optional<uint32_t> uid;
  std::shared_ptr<Process> process = std::make_shared<Process>();
  std::shared_ptr<const Workload> workload;  // as of its last sample
  uint64_t expires_ns = UINT64_MAX;

  // The above for subscribers. Whoever changes the above sets `task_key` to 0.
  v1::Task task;
  uint64_t task_key = 0;
};

// It starts from /proc and follows the kernel's records of forks, execs and renames, so it knows a
// process that has exited by the time its events are handled. Belongs to one thread.
class ProcessTable {
 public:
  // With a `viewer`, it takes from /proc only what is about processes that this user could ptrace.
  ProcessTable(Details details, bool track_uid, std::optional<kernel::Credentials> viewer);

  // What /proc says, if the process still runs the same program.
  std::optional<Cmdline> CurrentCmdline(const Thread& thread) const;

  // Reads /proc. Touches nothing of the table, so any thread may call it.
  std::vector<Thread> Snapshot(std::span<const uint32_t> pids) const;

  // Takes those of `threads` that it does not know yet.
  void Seed(std::vector<Thread> threads);

  // The thread that wrote a record. One that is not known is looked up in /proc.
  Thread& Find(const perf::Record& record, uint32_t cpu) {
    if (last_ == nullptr || last_->tid != record.tid || record.tid == 0 ||
        record.time_ns > last_->expires_ns) [[unlikely]] {
      last_ = &Lookup(record.pid, record.tid, record.time_ns, cpu);
    }
    return *last_;
  }

  // Brings `thread.task` up to date, under a key that no other content has had.
  void Describe(Thread& thread) const;

  void OnFork(const perf::TaskChange& change, uint64_t time_ns);
  void OnExit(uint32_t tid, uint64_t time_ns);
  void OnRename(const perf::TaskText& name, bool exec, uint64_t time_ns);
  void OnMapping(const perf::TaskText& file);

  // The processes that it knows to be running and to belong to its target.
  std::vector<uint32_t> LiveProcesses() const;

  // After records were lost, nothing can be relied on.
  void Forget();

 private:
  Thread& Lookup(uint32_t pid, uint32_t tid, uint64_t time_ns, uint32_t cpu = 0);
  Thread ReadThread(uint32_t pid, uint32_t tid, std::shared_ptr<Process> process) const;
  std::shared_ptr<Process> ReadProcess(uint32_t pid) const;
  // What `read` gives, unless the task is hidden from the viewer.
  template <typename Result, typename Read>
  Result IfVisible(uint32_t tid, Result otherwise, const Read& read) const;
  std::shared_ptr<Process> ReadAnyProcess(uint32_t pid) const;
  void Expire(uint32_t key, Thread& thread, uint64_t time_ns);

  const Details details_;
  const bool track_uid_;
  const std::optional<kernel::Credentials> viewer_;
  const bool zero_is_idle_;  // in a pid namespace, it is also everyone outside
  absl::node_hash_map<uint32_t, Thread> threads_;
  std::deque<std::pair<uint64_t, uint32_t>> expiring_;
  Thread* last_ = nullptr;
};

// What /proc says now, cut to the limit.
std::optional<Cmdline> ReadCmdline(uint32_t pid);

}  // namespace tracerd::pipeline
