#include "daemon/stacks/twin_store.h"

#include <algorithm>

#include "lib/base/clock.h"

namespace tracerd::stacks {
namespace {

constexpr size_t kMaxBytes = size_t{64} << 20;
constexpr size_t kHurriedBytes = size_t{1} << 20;

// Between a twin and its event, a CPU may handle interrupts. It may also be taken from a virtual
// machine, but writes nothing then, so its last few twins before a moment are kept for longer.
constexpr uint64_t kLeadNs = 2 * kNsPerMs;
constexpr uint64_t kStalledLeadNs = 5 * kNsPerSecond;
constexpr int kLastFew = 16;

// Other streams' twins of the same hit, and those of interrupts, lie in between.
constexpr int kMaxNeighbours = 256;

}  // namespace

bool TwinStore::Entry::Matches(const TwinKey& key) const {
  return event_id == key.twin_id && tid == key.tid && time_ns > key.after_ns &&
         (key.raw.empty() || raw == key.raw) && address == key.address.value_or(address);
}

void TwinStore::Drain(uint32_t cpu, perf::RingCursor& ring, bool in_a_hurry) {
  if (lanes_.size() <= cpu) lanes_.resize(cpu + 1);
  const size_t most = in_a_hurry ? std::min(bytes_ + kHurriedBytes, kMaxBytes) : kMaxBytes;
  for (size_t left = ring.Available(); left != 0;) {
    const std::string_view bytes = bytes_ < most ? ring.Front(scratch_) : "";
    if (bytes.empty() || bytes.size() > left) return ring.Skip(left);
    Add(bytes, lanes_[cpu]);
    ring.Skip(bytes.size());
    left -= bytes.size();
  }
}

void TwinStore::Add(std::string_view bytes, std::deque<Entry>& lane) {
  perf::Record record;
  if (!perf::ParseRecord(bytes, record) || record.type != PERF_RECORD_SAMPLE) return;
  const std::optional<perf::Sample> sample = perf::ParseSample(record, kTwinLayout);
  if (!sample) return;
  auto stack = std::make_shared<const RawStack>(RawStack::Of(*sample, kTwinLayout, pieces_));
  const size_t size = sizeof(Entry) + sample->raw.size() + stack->bytes();
  bytes_ += size;
  // An interrupt can write its record between another's timestamp and that one's place in the ring.
  auto place = lane.end();
  while (place != lane.begin() && std::prev(place)->time_ns > record.time_ns) --place;
  lane.insert(place, {record.time_ns, record.event_id, record.tid, sample->address,
                      std::string(sample->raw), std::move(stack), size});
}

std::shared_ptr<const RawStack> TwinStore::Take(const TwinKey& key) {
  if (key.cpu >= lanes_.size()) return nullptr;
  std::deque<Entry>& lane = lanes_[key.cpu];
  auto entry = std::ranges::upper_bound(lane, key.time_ns, {}, &Entry::time_ns);
  for (int i = 0; i < kMaxNeighbours && entry != lane.begin(); ++i) {
    if (!(--entry)->Matches(key)) continue;
    if (entry->stack == nullptr) break;  // it is that of the hit before
    entry->bytes -= entry->stack->bytes();
    bytes_ -= entry->stack->bytes();
    return std::move(entry->stack);
  }
  return nullptr;
}

void TwinStore::Expire(uint64_t until_ns) {
  for (std::deque<Entry>& lane : lanes_) {
    auto older = std::ranges::upper_bound(lane, until_ns, {}, &Entry::time_ns) - lane.begin();
    for (; older != 0; --older, lane.pop_front()) {
      const uint64_t lead_ns = older > kLastFew ? kLeadNs : kStalledLeadNs;
      if (lane.front().time_ns + lead_ns >= until_ns) break;
      bytes_ -= lane.front().bytes;
    }
  }
}

}  // namespace tracerd::stacks
