// Gathers the stacks of one feed's open batch, and gives them up when too many wait to be named.

#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "daemon/stacks/namer.h"

namespace tracerd::stacks {

// What one feed's stacks may take while they wait. Beyond it, a stack keeps its innermost frame,
// and beyond a quarter more, nothing.
inline constexpr size_t kMaxBacklogBytes = size_t{64} << 20;

// Belongs to one thread.
class Collector {
 public:
  void SetNamer(std::shared_ptr<Namer> namer) { namer_ = std::move(namer); }

  // `event` is its index in the open batch.
  void Add(uint16_t event, const Capture& capture);

  bool empty() const { return asked_.empty() && dropped_.empty(); }
  bool full() const;

  // Each batch carries its own names, and costs a question to the worker, so it is worth filling.
  bool CanWait() const;

  // Begins the next batch.
  std::shared_ptr<PendingBatch> Finish(PendingBatch::Message bare);

 private:
  std::shared_ptr<Namer> namer_;
  std::vector<Capture> captures_;
  std::vector<uint16_t> asked_;  // the events of `captures_`
  std::vector<uint16_t> dropped_;
  size_t bytes_ = 0;
  size_t weight_ = 0;
  uint64_t begun_ns_ = 0;
  std::shared_ptr<std::atomic<size_t>> backlog_bytes_ = std::make_shared<std::atomic<size_t>>(0);
};

}  // namespace tracerd::stacks
