// A set of perf events, with the code that takes their records.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "daemon/capture/event_set.h"
#include "daemon/pipeline/dispatcher.h"

namespace tracerd::pipeline {

// How much the counters of one perf event have grown.
struct Growth {
  uint32_t request = 0;
  uint32_t cpu = 0;
  perf::Counts counts;
};

// Made on any thread. While the engine has it, it belongs to the engine's thread.
class Sink : public Handler {
 public:
  explicit Sink(capture::EventSet events)
      : events_(std::move(events)), seen_(events_.members().size()) {}
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;

  const capture::EventSet& events() const { return events_; }

  // Reads the counters of the events on one CPU, or on all. Gives what is new since the last call.
  std::vector<Growth> ReadCounters(std::optional<uint32_t> cpu);

  // Takes what ReadCounters() gave, after the last record before any loss that it shows. Records
  // may have been lost from that one on, until `until_ns`.
  virtual void OnGrowth(std::span<const Growth> growth, uint64_t until_ns) = 0;

 protected:
  // Where events overlap, a thread's records are taken from the first event that gives one.
  bool IsRepeat(const perf::Record& record, uint32_t request, uint32_t cpu) {
    if (!events_.overlaps()) [[likely]] {
      return false;
    }
    const auto owner = owners_[record.tid].try_emplace({request, cpu}, record.event_id).first;
    return owner->second != record.event_id;
  }
  void ForgetThread(uint32_t tid) { owners_.erase(tid); }

 private:
  using Owners = absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint64_t>;

  capture::EventSet events_;
  std::vector<perf::Counts> seen_;
  absl::flat_hash_map<uint32_t, Owners> owners_;
};

}  // namespace tracerd::pipeline
