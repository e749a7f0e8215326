// Follows what the processes of one target map, so that an address is understood as of its own
// moment. The kernel tells of no unmapping, but of whatever is mapped in its place.

#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "daemon/pipeline/engine.h"
#include "daemon/pipeline/sink.h"
#include "daemon/stacks/namer.h"

namespace tracerd::pipeline {

class MappingWatch final : public Sink {
 public:
  // `coverage` comes from Watch::Coverage(). Adds the watch to the engine, and fills its table.
  // It follows code, and the rest only `with_data`.
  static absl::StatusOr<std::unique_ptr<MappingWatch>> Start(const capture::Target& coverage,
                                                             bool with_data,
                                                             std::shared_ptr<stacks::Namer> namer,
                                                             capture::Rings& rings, Engine& engine);

  MappingWatch(capture::EventSet events, bool sees_all, bool with_data,
               std::shared_ptr<stacks::Namer> namer);

  stacks::Namer& namer() const { return *namer_; }

  // The rest is for the engine's thread. Each is about the thread that wrote `record`.

  // It lasts until the next record is handled.
  const stacks::AddressSpace& Peek(const perf::Record& record) { return *ProcessOf(record).space; }

  // It stays as it is.
  std::shared_ptr<const stacks::AddressSpace> Share(const perf::Record& record);

  // A uretprobe is about to take the return address at `slot` from the stack.
  void OnHijack(uint32_t tid, uint64_t slot, uint64_t address);
  void ForgetHijacks() { hijacks_.clear(); }

  // Pairs of a slot and its return address, of the calls that the thread has not left.
  std::vector<uint64_t> Hijacks(uint32_t tid, uint64_t stack_pointer) const;

  void OnRecord(const perf::Record& record, Origin origin, tracefs::ProbeHit* decoded) override;
  void OnGrowth(std::span<const Growth> growth, uint64_t until_ns) override;

 private:
  struct Process {
    std::shared_ptr<stacks::AddressSpace> space;
    stacks::Lineage lineage{};
    uint64_t expires_ns = UINT64_MAX;
    bool shared = false;  // so `space` is copied before it is changed
  };

  struct Hijack {
    uint64_t slot;
    uint64_t address;
  };

  Process& ProcessOf(const perf::Record& record);
  void OnMapping(const perf::Record& record);
  void OnFork(const perf::Record& record, const perf::TaskChange& change);
  void OnExec(const perf::Record& record);
  void Sweep(uint64_t time_ns);

  const bool sees_all_;
  const bool with_data_;
  const std::shared_ptr<stacks::Namer> namer_;
  absl::flat_hash_map<uint32_t, Process> processes_;
  absl::flat_hash_map<uint32_t, std::vector<Hijack>> hijacks_;  // by thread, outermost first
  uint64_t sweep_ns_ = 0;
};

}  // namespace tracerd::pipeline
