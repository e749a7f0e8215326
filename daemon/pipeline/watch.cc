#include "daemon/pipeline/watch.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "daemon/kernel/procfs.h"
#include "daemon/pipeline/argument_probe.h"
#include "lib/base/clock.h"

namespace tracerd::pipeline {
namespace {

// How far after an exec its arguments are looked for among the records that are still to come.
constexpr uint64_t kArgumentDelayNs = 100 * kNsPerMs;

}  // namespace

std::vector<uint32_t> Watch::ProcessesOf(const capture::Target& coverage) {
  if (!coverage.per_task()) return kernel::ListProcesses();
  std::vector<uint32_t> pids;
  for (const capture::Task& process : coverage.processes) pids.push_back(process.tid);
  return coverage.children && !coverage.start_at_exec ? kernel::WithDescendants(pids) : pids;
}

capture::Target Watch::Coverage(const capture::Target& target) {
  if (!target.per_task()) return {};
  capture::Target coverage{.processes = target.processes,
                           .children = target.children && !target.processes.empty(),
                           .start_at_exec = target.start_at_exec && target.threads.empty(),
                           .viewer = target.viewer};
  for (const capture::Task& thread : target.threads) {
    const auto status = kernel::ReadTaskStatus(thread.tid);
    const auto leader = status ? kernel::ReadTaskStat(status->pid) : std::nullopt;
    coverage.processes.push_back(leader ? capture::Task{status->pid, leader->start_ticks} : thread);
  }
  return coverage;
}

absl::StatusOr<std::unique_ptr<Watch>> Watch::Start(const capture::Target& coverage,
                                                    Details details, bool track_uid,
                                                    kernel::Kernel& kernel, capture::Rings& rings,
                                                    Engine& engine) {
  // The requests are the sideband, then the uid tracker's, then the argument probe.
  const bool stable = kernel.features.stable_inheritance.available;
  std::vector<capture::EventRequest> requests = {
      {perf::SidebandAttributes(details.exe || details.cmdline)}};
  // One such event in a task's context stops the kernel from swapping all the others.
  if (stable) requests[0].attributes.sample_type |= PERF_SAMPLE_READ;
  requests[0].attributes.cgroup = details.needs_cgroup();

  WatchProbes probes;
  if (track_uid) {
    ASSIGN_OR_RETURN(probes.uids, UidTracker::Create(kernel.tracefs));
    for (const uint32_t id : probes.uids->event_ids()) {
      requests.push_back({perf::SamplerAttributes(id)});
    }
  }
  if (details.cmdline && !coverage.viewer) {  // this probe follows pointers unchecked
    if (auto definition = DefineArgumentProbe(*kernel.group); definition.ok()) {
      probes.arguments = *std::move(definition);
      requests.push_back({.attributes = perf::SamplerAttributes(probes.arguments->format().id),
                          .place_everywhere = !stable});
    } else {
      spdlog::warn("arguments will come from /proc alone: {}", MessageOf(definition.status()));
    }
  }
  ASSIGN_OR_RETURN(capture::EventSet events, capture::EventSet::Open(requests, coverage, rings));
  auto watch =
      std::make_unique<Watch>(std::move(probes), std::move(events),
                              ProcessTable(details, track_uid, coverage.viewer), engine.merger());

  // Records first, so that nothing can change unseen after the snapshot.
  if (details.needs_cgroup()) {
    ASSIGN_OR_RETURN(watch->cgroups_, CgroupNames::Create(details.pod));
  }
  engine.RunSoon([&] { engine.Add(*watch); });
  std::vector<Thread> threads = watch->table_.Snapshot(ProcessesOf(coverage));
  engine.RunSoon([&] { watch->table_.Seed(std::move(threads)); });
  return watch;
}

Watch::Watch(WatchProbes probes, capture::EventSet events, ProcessTable table, const Merger& merger)
    : WatchProbes(std::move(probes)),
      Sink(std::move(events)),
      table_(std::move(table)),
      merger_(merger) {}

void Watch::OnRecord(const perf::Record& record, Origin origin, tracefs::ProbeHit* /*decoded*/) {
  const auto [request, cpu, late] = origin;
  if (IsRepeat(record, request, cpu)) return;
  if (record.type == PERF_RECORD_FORK || record.type == PERF_RECORD_EXIT) {
    OnTaskChange(record, cpu);
  } else if (record.type == PERF_RECORD_COMM || record.type == PERF_RECORD_MMAP) {
    OnTaskText(record);
  } else if (record.type == PERF_RECORD_CGROUP && cgroups_) {
    ByteCursor cursor(record.body);
    const auto id = cursor.Read<uint64_t>();
    cgroups_->OnCreated(id, cursor.TakeCString());
  } else if (record.type != PERF_RECORD_SAMPLE || request == 0) {
    return;
  } else if (uids && request <= uids->event_ids().size()) {
    uids->OnRecord(request - 1, record.body, table_.Find(record, cpu));
  } else {
    OnArguments(record.body, table_.Find(record, cpu));
  }
}

void Watch::OnTaskChange(const perf::Record& record, uint32_t cpu) {
  const std::optional<perf::TaskChange> change = perf::ParseTaskChange(record);
  if (!change) return;
  if (record.type == PERF_RECORD_EXIT) {
    table_.OnExit(change->tid, record.time_ns);
    ForgetThread(change->tid);
    for (TaskListener* listener : listeners_) {
      listener->OnThreadExit(change->tid);
      if (change->tid == change->pid) listener->OnProgramEnd(change->pid);
    }
    return;
  }
  LearnArguments(table_.Find(record, cpu));  // so that the child inherits them
  table_.OnFork(*change, record.time_ns);
  if (change->pid == change->parent_pid) return;
  for (TaskListener* listener : listeners_) {
    listener->OnProcessFork(change->parent_pid, change->pid);
  }
}

// The cgroup's id comes after everything else that tracerd asks for in a sample.
void Watch::Place(const perf::Record& record, Thread& thread) {
  if (record.rest.size() < sizeof(uint64_t)) return;
  const auto id = Load<uint64_t>(record.rest.data() + record.rest.size() - sizeof(uint64_t));
  const auto& workload = cgroups_->Find(id, record.tid, record.time_ns);
  if (workload == thread.workload) return;
  thread.workload = workload;
  thread.task_key = 0;
}

void Watch::OnTaskText(const perf::Record& record) {
  const std::optional<perf::TaskText> text = perf::ParseTaskText(record);
  if (!text) return;
  if (record.type == PERF_RECORD_MMAP) return table_.OnMapping(*text);
  table_.OnRename(*text, perf::IsExec(record), record.time_ns);
  if (!perf::IsExec(record)) return;
  for (TaskListener* listener : listeners_) listener->OnProgramEnd(text->pid);
}

void Watch::OnArguments(std::string_view raw, Thread& thread) const {
  Process& process = *thread.process;
  process.cmdline = DecodeArguments(arguments->format(), raw);
  if (process.cmdline && process.cmdline->truncated) {
    // The probe takes only the start. /proc has the rest while the process lives.
    const std::string_view start = process.cmdline->arguments;
    const std::optional<Cmdline> whole = table_.CurrentCmdline(thread);
    if (whole && whole->arguments.starts_with(start.substr(0, start.size() - 1))) {
      process.cmdline = whole;
    }
  }
  process.exec_ns = 0;
  thread.task_key = 0;
}

bool Watch::IsArgumentRecord(const perf::Record& record) const {
  // A raw record starts with the id of its tracefs event.
  return arguments != nullptr && record.type == PERF_RECORD_SAMPLE &&
         ByteCursor(record.body).Read<uint16_t>() == arguments->format().id;
}

// An event can come between an exec and the argument probe, as sched_process_exec always does.
void Watch::LearnArguments(Thread& thread) const {
  Process& process = *thread.process;
  if (process.exec_ns == 0 || process.awaits_exe) return;
  std::optional<perf::Record> next;  // of this process's arguments, or of its next exec
  merger_.Peek(process.exec_ns, process.exec_ns + kArgumentDelayNs,
               [&](const perf::Record& record) {
                 if (record.pid != thread.pid || (next && next->time_ns < record.time_ns)) return;
                 if (IsArgumentRecord(record) || perf::IsExec(record)) next = record;
               });
  if (next && IsArgumentRecord(*next)) return OnArguments(next->body, thread);
  if (!next) process.cmdline = table_.CurrentCmdline(thread);
  process.exec_ns = 0;
}

void Watch::OnGrowth(std::span<const Growth> growth, uint64_t until_ns) {
  if (std::ranges::all_of(growth, [](const Growth& one) { return one.counts.lost == 0; })) return;
  table_.Forget();
  for (TaskListener* listener : listeners_) listener->OnTasksUnknown(until_ns);
}

}  // namespace tracerd::pipeline
