#include "daemon/pipeline/merger.h"

namespace tracerd::pipeline {
namespace {

// The largest record that our events write: 8 KiB of raw data, and its header.
constexpr size_t kLargestRecordBytes = 8192 + 128;
constexpr size_t kLargestWideBytes = 65536;

// A lane may keep this much, or this many times what it needs, so that a load which wavers does not
// allocate again and again.
constexpr size_t kSpareBytes = size_t{64} << 10;
constexpr size_t kSpareFactor = 4;

}  // namespace

void Merger::Lane::DropEmitted() {
  if (next == 0) return;
  entries.erase(entries.begin(), entries.begin() + static_cast<ptrdiff_t>(next));
  next = 0;
  size_t start = size;
  for (const Entry& entry : entries) start = std::min(start, entry.offset);
  for (Entry& entry : entries) entry.offset -= start;
  size -= start;
  std::memmove(bytes.data(), bytes.data() + start, size);
}

std::optional<uint64_t> Merger::Drain(uint32_t cpu, perf::RingCursor& ring, bool wide) {
  const size_t available = ring.Available();
  if (available == 0) return std::nullopt;
  Lane& lane = lanes_[2 * cpu + (wide ? 1 : 0)];
  lane.DropEmitted();
  const size_t start = lane.size;
  lane.size += available;
  lane.peak_size = std::max(lane.peak_size, lane.size);
  if (lane.bytes.size() < lane.size) lane.bytes.resize(lane.size);
  const size_t least_free = ring.Consume({lane.bytes.data() + start, available});

  std::optional<uint64_t> loss_ns;
  uint64_t previous_ns = 0;
  perf::Record record;
  for (size_t offset = start; perf::ParseRecord(lane.From(offset), record); offset += record.size) {
    if (record.type == PERF_RECORD_LOST) {
      // As the first record, it tells of a loss that the previous call has reported.
      if (!loss_ns && offset != start) loss_ns = previous_ns;
      continue;
    }
    previous_ns = record.time_ns;
    // An interrupt can write its record between another's timestamp and that one's place in the
    // ring.
    auto place = lane.entries.end();
    while (place != lane.entries.begin() && std::prev(place)->time_ns > record.time_ns) --place;
    lane.entries.insert(place, {record.time_ns, offset});
  }
  if (!loss_ns && least_free < (wide ? kLargestWideBytes : kLargestRecordBytes))
    loss_ns = previous_ns;
  return loss_ns;
}

void Merger::Peek(uint64_t after_ns, uint64_t until_ns,
                  const std::function<void(const perf::Record&)>& visit) const {
  perf::Record record;
  for (const Lane& lane : lanes_) {
    for (auto entry = std::ranges::upper_bound(lane.entries, after_ns, {}, &Entry::time_ns);
         entry != lane.entries.end() && entry->time_ns <= until_ns; ++entry) {
      if (perf::ParseRecord(lane.From(entry->offset), record)) visit(record);
    }
  }
}

bool Merger::HasNarrowRecords() const {
  for (size_t index = 0; index < lanes_.size(); index += 2) {
    if (lanes_[index].HasRecordBy(UINT64_MAX)) return true;
  }
  return false;
}

void Merger::Shrink() {
  for (Lane& lane : lanes_) {
    // A ring that has fallen silent would keep its last records for ever.
    if (lane.peak_size == 0) lane.DropEmitted();
    const size_t needed = std::max(std::exchange(lane.peak_size, 0), lane.size);
    if (lane.bytes.capacity() <= std::max(kSpareFactor * needed, kSpareBytes)) continue;
    lane.bytes.resize(needed);
    lane.bytes.shrink_to_fit();
    lane.entries.shrink_to_fit();
  }
}

size_t Merger::CapacityBytes() const {
  size_t total = 0;
  for (const Lane& lane : lanes_) {
    total += lane.bytes.capacity() + lane.entries.capacity() * sizeof(Entry);
  }
  return total;
}

}  // namespace tracerd::pipeline
