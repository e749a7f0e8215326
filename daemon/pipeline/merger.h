// Copies records out of the rings and hands them on in time order.

#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "lib/perf/record.h"
#include "lib/perf/ring.h"

namespace tracerd::pipeline {

// Belongs to one thread. It assumes that every record up to the time passed to Emit() has been
// drained; one that comes later is handed on at the next call, out of order.
class Merger {
 public:
  // Empties a ring. If the kernel may have dropped records since the last call, returns the time of
  // the last record before the first that it dropped, or 0 if there is none.
  std::optional<uint64_t> Drain(uint32_t cpu, perf::RingCursor& ring);

  // Calls `visit(record, cpu)` for each record up to `until_ns`.
  template <typename Visitor>
  void Emit(uint64_t until_ns, Visitor&& visit);

  // Shows the records up to `until_ns` that have not been emitted, in no order.
  void Peek(uint64_t until_ns, const std::function<void(const perf::Record&)>& visit) const;

  bool empty() const;

 private:
  struct Entry {
    uint64_t time_ns;
    size_t offset;
  };

  struct Lane {
    std::vector<char> bytes;  // in use up to `size`
    size_t size = 0;
    std::vector<Entry> entries;  // sorted; those before `next` have been emitted
    size_t next = 0;

    bool HasRecordBy(uint64_t time_ns) const {
      return next < entries.size() && entries[next].time_ns <= time_ns;
    }
    bool Parse(size_t offset, perf::Record& record) const {
      return perf::ParseRecord({bytes.data() + offset, size - offset}, record);
    }
    void DropEmitted();
  };

  using Head = std::pair<uint64_t, uint32_t>;  // a lane's next time, and its CPU

  std::vector<Lane> lanes_;  // by CPU
  std::vector<Head> heap_;
};

template <typename Visitor>
void Merger::Emit(uint64_t until_ns, Visitor&& visit) {
  const auto enqueue = [&](uint32_t cpu) {
    const Lane& lane = lanes_[cpu];
    if (!lane.HasRecordBy(until_ns)) return;
    heap_.emplace_back(lane.entries[lane.next].time_ns, cpu);
    std::push_heap(heap_.begin(), heap_.end(), std::greater<>());
  };
  for (uint32_t cpu = 0; cpu < lanes_.size(); ++cpu) enqueue(cpu);

  perf::Record record;
  while (!heap_.empty()) {
    std::pop_heap(heap_.begin(), heap_.end(), std::greater<>());
    const uint32_t cpu = heap_.back().second;
    heap_.pop_back();
    // Stay in this lane for as long as no other has an earlier record.
    const uint64_t run_until_ns = heap_.empty() ? until_ns : heap_.front().first;
    for (Lane& lane = lanes_[cpu]; lane.HasRecordBy(run_until_ns);) {
      lane.Parse(lane.entries[lane.next++].offset, record);
      visit(record, cpu);
    }
    enqueue(cpu);
  }
}

}  // namespace tracerd::pipeline
