// Copies records out of the rings and hands them on in time order.

#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/perf/record.h"
#include "lib/perf/ring.h"

namespace tracerd::pipeline {

// Belongs to one thread. It assumes that every record up to the time passed to Emit() has been
// drained; one that comes later is handed on at the next call, out of order.
class Merger {
 public:
  // A record that has not been parsed. It lasts until its ring is drained again.
  struct Ref {
    std::string_view bytes;  // begins with the record
    uint32_t cpu = 0;
  };

  void AddCpu(uint32_t cpu) {
    lanes_.resize(std::max<size_t>(lanes_.size(), 2 * (size_t{cpu} + 1)));
  }

  // Empties a ring. If the kernel may have dropped records since the last call, returns the time of
  // the last record before the first that it dropped, or 0 if there is none. Calls for
  // different rings may run side by side. A CPU may have a second, `wide` ring.
  std::optional<uint64_t> Drain(uint32_t cpu, perf::RingCursor& ring, bool wide = false);

  // Calls `visit(ref)` for each record up to `until_ns`, but for no more than `limit`.
  template <typename Visitor>
  void Emit(uint64_t until_ns, size_t limit, Visitor&& visit);

  // Shows the records between these times, in no order. That includes any which were emitted since
  // their ring was last drained.
  void Peek(uint64_t after_ns, uint64_t until_ns,
            const std::function<void(const perf::Record&)>& visit) const;

  // Whether any wait to be emitted that are not from a wide ring.
  bool HasNarrowRecords() const;

  // Frees the room of each ring that has needed far less of it since the last call. To Ref and
  // Peek(), this is like draining that ring.
  void Shrink();

  // The room that is held for records, used or not.
  size_t CapacityBytes() const;

 private:
  struct Entry {
    uint64_t time_ns;
    size_t offset;
  };

  struct alignas(64) Lane {
    std::vector<char> bytes;  // in use up to `size`
    size_t size = 0;
    size_t peak_size = 0;        // after any Drain() since the last Shrink()
    std::vector<Entry> entries;  // sorted; those before `next` have been emitted
    size_t next = 0;

    bool HasRecordBy(uint64_t time_ns) const {
      return next < entries.size() && entries[next].time_ns <= time_ns;
    }
    uint64_t NextTimeNs() const { return entries[next].time_ns; }
    std::string_view From(size_t offset) const { return {bytes.data() + offset, size - offset}; }
    void DropEmitted();
  };

  struct Head {
    uint64_t time_ns;  // of the lane's next record
    uint32_t lane;
  };

  void ReplaceTop(Head head);

  std::vector<Lane> lanes_;  // two for each CPU
  std::vector<Head> heap_;
};

template <typename Visitor>
void Merger::Emit(uint64_t until_ns, size_t limit, Visitor&& visit) {
  heap_.clear();
  for (uint32_t i = 0; i < lanes_.size(); ++i) {
    if (lanes_[i].HasRecordBy(until_ns)) heap_.push_back({lanes_[i].NextTimeNs(), i});
  }
  std::ranges::sort(heap_, {}, &Head::time_ns);  // which makes it a heap
  for (; limit != 0 && !heap_.empty(); --limit) {
    const uint32_t index = heap_[0].lane;
    Lane& lane = lanes_[index];
    visit(Ref{lane.From(lane.entries[lane.next++].offset), index / 2});
    if (lane.HasRecordBy(until_ns)) {
      __builtin_prefetch(lane.bytes.data() + lane.entries[lane.next].offset);
      ReplaceTop({lane.NextTimeNs(), index});
      continue;
    }
    const Head last = heap_.back();
    heap_.pop_back();
    if (!heap_.empty()) ReplaceTop(last);
  }
}

inline void Merger::ReplaceTop(Head head) {
  const size_t size = heap_.size();
  size_t hole = 0;
  for (size_t child = 1; child < size; child = 2 * hole + 1) {
    if (child + 1 < size) child += heap_[child + 1].time_ns < heap_[child].time_ns ? 1 : 0;
    if (head.time_ns <= heap_[child].time_ns) break;
    heap_[std::exchange(hole, child)] = heap_[child];
  }
  heap_[hole] = head;
}

}  // namespace tracerd::pipeline
