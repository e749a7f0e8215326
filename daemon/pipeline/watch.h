// Follows the processes of one target, and keeps their table.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "daemon/kernel/kernel.h"
#include "daemon/pipeline/engine.h"
#include "daemon/pipeline/process_table.h"
#include "daemon/pipeline/sink.h"
#include "daemon/pipeline/uid_tracker.h"

namespace tracerd::pipeline {

// For those who keep state by process or thread.
class TaskListener {
 public:
  virtual ~TaskListener() = default;

  virtual void OnProcessFork(uint32_t parent_pid, uint32_t child_pid) = 0;
  virtual void OnThreadExit(uint32_t tid) = 0;
  virtual void OnProgramEnd(uint32_t pid) = 0;  // by exit or by exec
  virtual void OnTasksUnknown(uint64_t until_ns) = 0;
};

// What a Watch has besides its sideband events. It is a base so that it outlives those events.
struct WatchProbes {
  std::optional<UidTracker> uids;
  std::unique_ptr<kernel::Definition> arguments;
};

class Watch final : private WatchProbes, public Sink {
 public:
  // Whose records a watch must see to know `target`. That is everyone's for a cgroup or a CPU,
  // since tasks move in from elsewhere, and a whole process's for a thread, since others can rename
  // it.
  static capture::Target Coverage(const capture::Target& target);
  static std::vector<uint32_t> ProcessesOf(const capture::Target& coverage);

  // `coverage` comes from Coverage(). Adds the watch to the engine, and fills its table.
  static absl::StatusOr<std::unique_ptr<Watch>> Start(const capture::Target& coverage,
                                                      Details details, bool track_uid,
                                                      kernel::Kernel& kernel, capture::Rings& rings,
                                                      Engine& engine);

  Watch(WatchProbes probes, capture::EventSet events, ProcessTable table, const Merger& merger);

  // What Identify() needs in a sample, to be added to its event's `sample_type`.
  uint64_t sample_type() const { return cgroups_ ? uint64_t{PERF_SAMPLE_CGROUP} : 0; }

  // The thread that wrote a sample, with its `task` up to date.
  Thread& Identify(const perf::Record& record, uint32_t cpu) {
    Thread& thread = table_.Find(record, cpu);
    if (cgroups_) [[unlikely]]
      Place(record, thread);
    if (thread.task_key == 0) [[unlikely]] {
      LearnArguments(thread);
      table_.Describe(thread);
    }
    return thread;
  }

  std::vector<uint32_t> LiveProcesses() const { return table_.LiveProcesses(); }

  void AddListener(TaskListener& listener) { listeners_.push_back(&listener); }
  void RemoveListener(TaskListener& listener) { std::erase(listeners_, &listener); }

  void OnRecord(const perf::Record& record, Origin origin, tracefs::ProbeHit* decoded) override;
  void OnGrowth(std::span<const Growth> growth, uint64_t until_ns) override;

 private:
  void OnTaskChange(const perf::Record& record, uint32_t cpu);
  void Place(const perf::Record& record, Thread& thread);
  void OnTaskText(const perf::Record& record);
  void OnArguments(std::string_view raw, Thread& thread) const;
  void LearnArguments(Thread& thread) const;
  bool IsArgumentRecord(const perf::Record& record) const;

  ProcessTable table_;
  std::optional<CgroupNames> cgroups_;
  const Merger& merger_;
  std::vector<TaskListener*> listeners_;
};

}  // namespace tracerd::pipeline
