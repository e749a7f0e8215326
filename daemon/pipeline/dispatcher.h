// Takes records from the rings to their handlers, in time order.
//
// One thread does all of it until a ring is found half full. Then more threads copy the rings out
// and decode the merged records, while the first still hands them on one by one.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "daemon/pipeline/crew.h"
#include "daemon/pipeline/merger.h"
#include "lib/tracefs/probe_decoder.h"

namespace tracerd::pipeline {

// Handing records on is the work of one thread, which more than this would only wait for.
inline constexpr size_t kMaxWorkers = 8;

// Where a record came from. `late` says that a later one has been handled already.
struct Origin {
  uint32_t request = 0;
  uint32_t cpu = 0;
  bool late = false;
};

class Handler {
 public:
  virtual ~Handler() = default;

  // Takes a record, in time order. `decoded` is a copy of what DecodeAhead() gave, or null.
  virtual void OnRecord(const perf::Record& record, Origin origin, tracefs::ProbeHit* decoded) = 0;

  // May be called beside OnRecord() and in any order, but by one thread for each `worker`. Worker 0
  // is the thread of OnRecord(). The result, which may be null, lasts until that worker's next
  // call.
  virtual tracefs::ProbeHit* DecodeAhead(const perf::Record& /*record*/, uint32_t /*request*/,
                                         size_t /*worker*/) {
    return nullptr;
  }
};

struct RingToDrain {
  uint32_t cpu = 0;
  perf::RingCursor* cursor = nullptr;
  std::optional<uint64_t> loss_ns;  // the result of Merger::Drain()
  bool wide = false;
};

// Belongs to one thread.
class Dispatcher {
 public:
  explicit Dispatcher(size_t max_workers) : max_workers_(std::min(max_workers, kMaxWorkers)) {}

  void AddRoute(uint64_t event_id, Handler& handler, uint32_t request);
  void RemoveRoute(uint64_t event_id);

  void Drain(std::span<RingToDrain> rings, uint64_t now_ns);

  // Hands on the records up to this time.
  void Emit(uint64_t until_ns);

  // Drops the waiting records, the buffers and the other threads.
  void Rest();

  const Merger& merger() const { return merger_; }
  size_t workers() const { return crew_.size(); }

 private:
  struct Route {
    Handler* handler = nullptr;
    uint32_t request = 0;
  };

  // Remembers the last route, since records of one event come in runs.
  struct Router {
    uint64_t id = 0;
    Route route;
  };

  struct Item {
    perf::Record record;
    Route route;
    tracefs::ProbeHit hit;
    bool decoded = false;
  };

  // One task's records, decoded. It has a cache line of its own.
  struct alignas(64) Chunk {
    std::vector<Item> items;
    std::vector<event::Cell> cells;
    std::string bytes;                // of the values that do not lie in their record
    std::vector<size_t> moved_cells;  // those values, in order
  };

  Route Find(uint64_t event_id, Router& router) const;
  void Hand(const perf::Record& record, Route route, uint32_t cpu, tracefs::ProbeHit* decoded);
  void FitToLoad(std::span<const RingToDrain> rings, uint64_t now_ns);
  void FreeSpareRoom();
  void Decode(std::span<const Merger::Ref> refs, size_t worker, Chunk& chunk) const;
  void EmitWithCrew(uint64_t until_ns);

  const size_t max_workers_;
  Merger merger_;
  absl::flat_hash_map<uint64_t, Route> routes_;  // by perf event id
  Router router_;
  uint64_t newest_ns_ = 0;

  Crew crew_;
  uint64_t shrink_ns_ = 0;
  std::vector<Merger::Ref> round_;
  std::vector<Chunk> chunks_;
};

}  // namespace tracerd::pipeline
