#include "daemon/pipeline/mapping_watch.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "daemon/pipeline/watch.h"
#include "lib/base/clock.h"

namespace tracerd::pipeline {
namespace {

// For how long a process is kept that may still run in the kernel after its exit, or of whose
// mappings no record may tell.
constexpr uint64_t kLingerNs = kNsPerSecond;

// The same for one that was read from /proc, where only its exit may have been missed.
constexpr uint64_t kRereadNs = 60 * kNsPerSecond;

// Beyond the kernel's usual limit, most are ones that have been unmapped.
constexpr size_t kMaxMappings = 65'536;

// The kernel takes 64 return addresses from a thread.
constexpr size_t kMaxHijacks = 128;

// The body of PERF_RECORD_MMAP2, before the file's name.
struct MappingRecord {
  uint32_t pid;
  uint32_t tid;
  uint64_t start;
  uint64_t size;
  uint64_t offset;
  uint32_t device_major;
  uint32_t device_minor;
  uint64_t inode;
  uint64_t generation;
  uint32_t protection;
  uint32_t flags;
};

}  // namespace

absl::StatusOr<std::unique_ptr<MappingWatch>> MappingWatch::Start(
    const capture::Target& coverage, bool with_data, std::shared_ptr<stacks::Namer> namer,
    capture::Rings& rings, Engine& engine) {
  // Build ids are not asked for: the kernel would mark other tools' records as having them too.
  capture::EventRequest request{perf::SidebandAttributes(true)};
  request.attributes.mmap2 = 1;
  request.attributes.mmap_data = with_data ? 1 : 0;
  ASSIGN_OR_RETURN(auto events, capture::EventSet::Open({&request, 1}, coverage, rings));
  auto watch = std::make_unique<MappingWatch>(std::move(events), !coverage.per_task(), with_data,
                                              std::move(namer));

  // Records first, so that nothing can change unseen after a snapshot.
  engine.RunSoon([&] { engine.Add(*watch); });
  std::vector<std::shared_ptr<stacks::Snapshot>> snapshots;
  for (const uint32_t pid : Watch::ProcessesOf(coverage)) {
    if (coverage.start_at_exec) break;
    auto snapshot = std::make_shared<stacks::Snapshot>(pid, pid, with_data);
    snapshot->Read(coverage.viewer);
    if (snapshot->mappings() == nullptr) continue;
    watch->namer_->Secure(snapshot);
    snapshots.push_back(std::move(snapshot));
  }
  engine.RunSoon([&] {
    for (const auto& snapshot : snapshots) {
      auto space = std::make_shared<stacks::AddressSpace>(stacks::AddressSpace{snapshot});
      watch->processes_.try_emplace(snapshot->pid(), Process{space, {snapshot->pid()}});
    }
  });
  return watch;
}

MappingWatch::MappingWatch(capture::EventSet events, bool sees_all, bool with_data,
                           std::shared_ptr<stacks::Namer> namer)
    : Sink(std::move(events)),
      sees_all_(sees_all),
      with_data_(with_data),
      namer_(std::move(namer)) {}

void MappingWatch::Sweep(uint64_t time_ns) {
  sweep_ns_ = time_ns + kLingerNs;
  absl::erase_if(processes_, [&](const auto& one) { return one.second.expires_ns < time_ns; });
}

MappingWatch::Process& MappingWatch::ProcessOf(const perf::Record& record) {
  if (record.time_ns > sweep_ns_) Sweep(record.time_ns);
  Process& process = processes_[record.pid];
  if (process.space != nullptr) return process;
  // A sample may come from outside the target, as that of a waker does.
  const bool covered = sees_all_ || record.type != PERF_RECORD_SAMPLE;
  process = {.space = std::make_shared<stacks::AddressSpace>(),
             .lineage = {record.pid},
             .expires_ns = record.time_ns + (covered ? kRereadNs : kLingerNs)};
  if (record.pid == 0 || perf::IsExec(record)) return process;
  process.space->before = std::make_shared<stacks::Snapshot>(record.pid, record.tid, with_data_);
  namer_->Secure(process.space->before);
  return process;
}

std::shared_ptr<const stacks::AddressSpace> MappingWatch::Share(const perf::Record& record) {
  Process& process = ProcessOf(record);
  process.shared = true;
  return process.space;
}

void MappingWatch::OnRecord(const perf::Record& record, Origin origin,
                            tracefs::ProbeHit* /*decoded*/) {
  // In a pid namespace, everyone outside has the id 0.
  if (IsRepeat(record, origin.request, origin.cpu) || record.pid == 0) return;
  if (record.type == PERF_RECORD_MMAP2) return OnMapping(record);
  if (perf::IsExec(record)) return OnExec(record);
  if (record.type != PERF_RECORD_FORK && record.type != PERF_RECORD_EXIT) return;
  const std::optional<perf::TaskChange> change = perf::ParseTaskChange(record);
  if (!change) return;
  hijacks_.erase(change->tid);
  if (record.type == PERF_RECORD_FORK) return OnFork(record, *change);
  ForgetThread(change->tid);
  const auto found = processes_.find(change->pid);
  if (found != processes_.end() && change->tid == change->pid) {
    found->second.expires_ns = record.time_ns + kLingerNs;
  }
}

void MappingWatch::OnFork(const perf::Record& record, const perf::TaskChange& change) {
  if (change.pid == change.parent_pid) return;
  Process& parent = ProcessOf(record);
  parent.shared = true;
  Process child{.space = parent.space, .lineage = {change.pid}, .shared = true};
  std::copy(parent.lineage.begin(), parent.lineage.end() - 1, child.lineage.begin() + 1);
  processes_[change.pid] = std::move(child);
  if (const auto found = hijacks_.find(change.parent_tid); found != hijacks_.end()) {
    std::vector<Hijack> inherited = found->second;
    hijacks_[change.tid] = std::move(inherited);
  }
}

void MappingWatch::OnExec(const perf::Record& record) {
  Process& process = ProcessOf(record);
  const std::shared_ptr<stacks::Snapshot>& before = process.space->before;
  if (before != nullptr && before->pid() == record.pid) before->EndAt(record.time_ns);
  process = {.space = std::make_shared<stacks::AddressSpace>(), .lineage = process.lineage};
  hijacks_.erase(record.tid);
}

void MappingWatch::OnMapping(const perf::Record& record) {
  ByteCursor cursor(record.body);
  const auto told = cursor.Read<MappingRecord>();
  const std::string_view path = cursor.TakeCString();
  if (!cursor.ok()) return;
  if (ProcessOf(record).space->since.all().size() >= kMaxMappings) processes_.erase(record.pid);
  Process& process = ProcessOf(record);
  const std::optional<stacks::Mapping> mapping = stacks::Mapping::Of(
      {.path = std::string(path),
       .device = makedev(told.device_major, told.device_minor),
       .inode = told.inode,
       .start = told.start,
       .end = told.start + told.size,
       .wall_ns = -static_cast<int64_t>(MonotonicNs() - record.time_ns) + WallNs(),
       .lineage = process.lineage},
      told.offset, (told.protection & PROT_EXEC) != 0);
  if (!mapping) return;
  if (std::exchange(process.shared, false)) {
    process.space = std::make_shared<stacks::AddressSpace>(*process.space);
  }
  stacks::AddressSpace& space = *process.space;
  space.since.Add(*mapping);
  if (mapping->is_code && mapping->file != nullptr) namer_->Secure(mapping->file);
  if (mapping->MayBeCompiled() && (space.jit == nullptr || space.jit->pid() != record.pid)) {
    space.jit = std::make_shared<stacks::JitMap>(process.lineage);
    namer_->Secure(space.jit);
  }
}

// After a tail call between two such functions, the second finds the trampoline in the slot. So a
// slot keeps two addresses, and the worker takes the later one that is in the program.
void MappingWatch::OnHijack(uint32_t tid, uint64_t slot, uint64_t address) {
  std::vector<Hijack>& calls = hijacks_[tid];
  while (!calls.empty() && calls.back().slot < slot) calls.pop_back();
  if (!calls.empty() && calls.back().slot == slot && calls.back().address == address) return;
  if (calls.size() >= 2 && calls.rbegin()[1].slot == slot) calls.erase(calls.end() - 2);
  if (calls.size() < kMaxHijacks) calls.push_back({slot, address});
}

std::vector<uint64_t> MappingWatch::Hijacks(uint32_t tid, uint64_t stack_pointer) const {
  std::vector<uint64_t> words;
  if (const auto found = hijacks_.find(tid); found != hijacks_.end()) {
    for (const Hijack& call : found->second) {
      if (call.slot >= stack_pointer) words.insert(words.end(), {call.slot, call.address});
    }
  }
  return words;
}

void MappingWatch::OnGrowth(std::span<const Growth> growth, uint64_t /*until_ns*/) {
  if (std::ranges::all_of(growth, [](const Growth& one) { return one.counts.lost == 0; })) return;
  processes_.clear();
  hijacks_.clear();
}

}  // namespace tracerd::pipeline
