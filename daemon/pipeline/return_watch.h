// A uretprobe puts a trampoline's address in place of its function's return address, and an
// unwinder could go no further. This reads the real one first, with a plain probe at the same site.
// That shares the trap, and so costs one more record.

#pragma once

#include <memory>
#include <span>
#include <string>

#include "daemon/kernel/kernel.h"
#include "daemon/pipeline/mapping_watch.h"

namespace tracerd::pipeline {

// It is a base so that the definition outlives the events.
struct ReturnProbe {
  std::unique_ptr<kernel::Definition> definition;
};

class ReturnWatch final : private ReturnProbe, public Sink {
 public:
  // `places` are those of uretprobes, as a definition spells them.
  static absl::StatusOr<std::unique_ptr<ReturnWatch>> Open(std::span<const std::string> places,
                                                           capture::Target target,
                                                           MappingWatch& mappings,
                                                           kernel::Kernel& kernel,
                                                           capture::Rings& rings);

  ReturnWatch(ReturnProbe probe, capture::EventSet events, MappingWatch& mappings)
      : ReturnProbe(std::move(probe)), Sink(std::move(events)), mappings_(mappings) {}

  void OnRecord(const perf::Record& record, Origin origin, tracefs::ProbeHit* decoded) override;
  void OnGrowth(std::span<const Growth> growth, uint64_t until_ns) override;

 private:
  MappingWatch& mappings_;
  uint64_t distrusted_until_ns_ = 0;
};

}  // namespace tracerd::pipeline
