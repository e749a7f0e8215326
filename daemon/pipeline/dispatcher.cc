#include "daemon/pipeline/dispatcher.h"

#include "lib/base/clock.h"

namespace tracerd::pipeline {
namespace {

// Less than this is drained faster than another thread wakes.
constexpr size_t kMinSharedBytes = size_t{512} << 10;

// A round's decoded records should fit the processor's caches.
constexpr size_t kChunkRecords = 512;
constexpr size_t kRoundRecords = 32 * kChunkRecords;

// After this long without a ring that is half full, the crew is halved and spare room is freed.
constexpr uint64_t kCalmNs = 5 * kNsPerSecond;

bool Holds(std::string_view whole, std::string_view part) {
  return std::less_equal<>()(whole.data(), part.data()) &&
         std::less_equal<>()(part.data() + part.size(), whole.data() + whole.size());
}

}  // namespace

void Dispatcher::AddRoute(uint64_t event_id, Handler& handler, uint32_t request) {
  routes_[event_id] = {&handler, request};
  router_ = {};
}

void Dispatcher::RemoveRoute(uint64_t event_id) {
  routes_.erase(event_id);
  router_ = {};
}

void Dispatcher::Rest() {
  crew_.Resize(1);
  merger_ = {};
  FreeSpareRoom();
}

void Dispatcher::FreeSpareRoom() {
  merger_.Shrink();
  if (workers() > 1) return;
  round_ = std::vector<Merger::Ref>();
  chunks_ = std::vector<Chunk>();
}

void Dispatcher::FitToLoad(std::span<const RingToDrain> rings, uint64_t now_ns) {
  size_t bytes = 0;
  bool behind = false;
  for (const RingToDrain& ring : rings) {
    const size_t available = ring.cursor->Available();
    bytes += available;
    behind = behind || available >= ring.cursor->capacity() / 2;
  }
  behind = behind && bytes >= kMinSharedBytes;
  if (!behind && now_ns < shrink_ns_) return;
  crew_.Resize(std::clamp<size_t>(behind ? 2 * workers() : workers() / 2, 1, max_workers_));
  if (!behind) FreeSpareRoom();
  shrink_ns_ = now_ns + kCalmNs;
}

void Dispatcher::Drain(std::span<RingToDrain> rings, uint64_t now_ns) {
  FitToLoad(rings, now_ns);
  for (const RingToDrain& ring : rings) merger_.AddCpu(ring.cpu);
  const auto drain = [&](size_t index, size_t /*worker*/) {
    rings[index].loss_ns = merger_.Drain(rings[index].cpu, *rings[index].cursor, rings[index].wide);
  };
  if (workers() > 1) return crew_.Run(rings.size(), drain, [](size_t /*task*/) {});
  for (size_t index = 0; index < rings.size(); ++index) drain(index, 0);
}

inline Dispatcher::Route Dispatcher::Find(uint64_t event_id, Router& router) const {
  if (event_id != router.id) {
    const auto found = routes_.find(event_id);
    router = {event_id, found == routes_.end() ? Route() : found->second};
  }
  return router.route;
}

inline void Dispatcher::Hand(const perf::Record& record, Route route, uint32_t cpu,
                             tracefs::ProbeHit* decoded) {
  // An event without a route has just been opened or is about to be closed.
  if (route.handler == nullptr) return;
  const bool late = record.time_ns < newest_ns_;
  if (!late) newest_ns_ = record.time_ns;
  route.handler->OnRecord(record, {route.request, cpu, late}, decoded);
}

void Dispatcher::Emit(uint64_t until_ns) {
  if (workers() > 1) return EmitWithCrew(until_ns);
  perf::Record record;
  merger_.Emit(until_ns, SIZE_MAX, [&](Merger::Ref ref) {
    perf::ParseRecord(ref.bytes, record);
    Hand(record, Find(record.event_id, router_), ref.cpu, nullptr);
  });
}

void Dispatcher::Decode(std::span<const Merger::Ref> refs, size_t worker, Chunk& chunk) const {
  chunk.items.resize(refs.size());
  chunk.cells.clear();
  chunk.bytes.clear();
  chunk.moved_cells.clear();
  Router router;
  for (size_t i = 0; i < refs.size(); ++i) {
    Item& item = chunk.items[i];
    perf::ParseRecord(refs[i].bytes, item.record);
    item.route = Find(item.record.event_id, router);
    Handler* handler = item.route.handler;
    const tracefs::ProbeHit* hit =
        handler != nullptr ? handler->DecodeAhead(item.record, item.route.request, worker)
                           : nullptr;
    item.decoded = hit != nullptr;
    item.hit = item.decoded ? *hit : tracefs::ProbeHit();
    for (const event::Cell& cell : item.hit.cells) {
      event::Cell& copy = chunk.cells.emplace_back(cell);
      if (cell.missing()) copy.bytes = {};
      if (copy.bytes.empty() || Holds(item.record.body, copy.bytes)) continue;
      chunk.moved_cells.push_back(chunk.cells.size() - 1);
      chunk.bytes.append(copy.bytes);
    }
  }
  // Only now have the buffers stopped moving.
  const char* bytes = chunk.bytes.data();
  for (const size_t index : chunk.moved_cells) {
    std::string_view& view = chunk.cells[index].bytes;
    view = {std::exchange(bytes, bytes + view.size()), view.size()};
  }
  event::Cell* cells = chunk.cells.data();
  for (Item& item : chunk.items) {
    item.hit.cells = {std::exchange(cells, cells + item.hit.cells.size()), item.hit.cells.size()};
  }
}

void Dispatcher::EmitWithCrew(uint64_t until_ns) {
  chunks_.resize(kRoundRecords / kChunkRecords);
  const auto refs_of = [this](size_t task) {
    const auto rest = std::span<const Merger::Ref>(round_).subspan(task * kChunkRecords);
    return rest.first(std::min(rest.size(), kChunkRecords));
  };
  const auto decode = [&](size_t task, size_t worker) {
    Decode(refs_of(task), worker, chunks_[task]);
  };
  const auto hand_on = [&](size_t task) {
    const Merger::Ref* ref = refs_of(task).data();
    for (Item& item : chunks_[task].items) {
      Hand(item.record, item.route, ref++->cpu, item.decoded ? &item.hit : nullptr);
    }
  };
  do {
    round_.clear();
    merger_.Emit(until_ns, kRoundRecords, [this](Merger::Ref ref) { round_.push_back(ref); });
    crew_.Run((round_.size() + kChunkRecords - 1) / kChunkRecords, decode, hand_on);
  } while (round_.size() == kRoundRecords);
}

}  // namespace tracerd::pipeline
