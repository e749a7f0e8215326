// Gives the hits of one source their stacks, as far as that can be done in the drain loop.

#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "daemon/pipeline/mapping_watch.h"
#include "daemon/pipeline/return_watch.h"
#include "daemon/stacks/capture.h"
#include "daemon/stacks/options.h"
#include "daemon/stacks/twin_store.h"

namespace tracerd::pipeline {

struct StackPlan {
  struct Channel {
    bool wanted = true;  // whether its records can become events
    bool retprobe = false;
    // A kernel may also hand its hits to the events of the task that they are about, and then
    // writes a twin before or after its event. So there it could be taken for that of a neighbour.
    bool reaches_other_task = false;
  };

  stacks::Options options;
  std::vector<Channel> channels;                                // in step with the source's
  std::vector<std::shared_ptr<const stacks::SiteLines>> lines;  // by probe, or none
  std::vector<std::string> uretprobe_places;
  std::shared_ptr<UniqueFd> probed_file;  // in case it loses its name as soon as it has run
  bool with_data = false;                 // its events are page faults; see StackTap::Locate()
};

// Made on any thread. From Start() on, it belongs to the engine's.
class StackTap {
 public:
  // `mappings` must outlast the tap's time in the engine.
  StackTap(StackPlan plan, MappingWatch& mappings) : plan_(std::move(plan)), mappings_(mappings) {}

  // Makes a channel's request capture stacks. Call it for each in turn.
  void Extend(capture::EventRequest& request, const capture::Target& target);

  // Opens what it needs besides those requests.
  absl::Status Open(const capture::Target& target, kernel::Kernel& kernel, capture::Rings& rings);

  void Start(Engine& engine, const capture::EventSet& events);
  void Stop(Engine& engine);

  // Whether that process unwinds these stacks, and so would cause ever more.
  bool IsWorker(uint32_t pid) const { return pid != 0 && pid == mappings_.namer().worker_pid(); }

  // Takes every record of the source, whatever becomes of it.
  void OnRecord(const perf::Record& record, Origin origin);

  // The stack of the record that was taken last, or null. It lasts until the next call.
  const stacks::Capture* CaptureOf(const perf::Record& record, uint32_t probe);

  // Events may have been lost until then.
  void OnLoss(uint64_t until_ns) { distrusted_until_ns_ = until_ns; }

  // Fills the last two cells of a page fault with the file and the offset that it touched. They
  // last until the next record. It does nothing for other events.
  void Locate(const perf::Record& record, uint64_t address, std::span<event::Cell> cells);

 private:
  struct Layout {
    perf::SampleLayout sample;
    bool has_twin = false;
    bool has_own = false;  // it has the innermost frame, or without a twin all that is wanted
  };

  const StackPlan plan_;
  MappingWatch& mappings_;
  std::vector<Layout> layouts_;  // by channel
  std::unique_ptr<ReturnWatch> returns_;
  stacks::TwinStore* twins_ = nullptr;
  absl::flat_hash_map<uint64_t, uint64_t> twin_ids_;  // by the id of the event
  uint64_t distrusted_until_ns_ = 0;

  // Of the record that was taken last.
  uint32_t channel_ = 0;
  uint64_t time_ns_ = 0;
  std::shared_ptr<const stacks::RawStack> twin_;
  stacks::Capture capture_;
};

}  // namespace tracerd::pipeline
