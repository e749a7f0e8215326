// Filters hits and packs them into batches, once for all the subscribers who asked for the same.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "daemon/kernel/symbol_table.h"
#include "daemon/stacks/collector.h"
#include "lib/event/batch_builder.h"
#include "lib/filter/filter.h"
#include "tracerd/v1/stream.pb.h"

namespace tracerd::pipeline {

using Message = std::shared_ptr<const v1::SubscribeResponse>;

// What happened to hits besides being put into a batch.
struct Tally {
  uint64_t filtered = 0;
  uint64_t undecided = 0;
  uint64_t late = 0;
  uint64_t throttled = 0;
};

// One subscriber, as a feed sees it. None of these may wait.
class Outlet {
 public:
  virtual ~Outlet() = default;

  // Returns false if there was no room, in which case the outlet counts the batch as lost.
  virtual bool SendBatch(const Message& message, size_t bytes) = 0;
  // The same for a batch with stacks. An outlet that has no use for them takes it without.
  virtual bool SendPending(const std::shared_ptr<stacks::PendingBatch>& batch, size_t bytes) {
    return SendBatch(batch->bare(), bytes);
  }
  virtual void Send(const Message& message) = 0;
  virtual void SendLost(uint64_t count, v1::LossStage stage) = 0;
  virtual void Count(const Tally& tally) = 0;
  // The feed has delivered as many events as it was to.
  virtual void OnCountReached() = 0;
};

// Belongs to the engine's thread once the engine has it.
class Feed {
 public:
  // A feed with a `count` other than 0 stops after so many events, and serves one outlet.
  Feed(uint64_t count, size_t max_batch_bytes);

  // Returns the handle that Offer() takes. A schema that equals an earlier one keeps that one's id.
  uint32_t AddOutput(v1::Schema schema, std::optional<filter::Filter> filter);

  void SetKernelSymbols(std::shared_ptr<const kernel::SymbolTable> symbols) {
    symbols_ = std::move(symbols);
  }

  // Needed before any hit is offered with a stack.
  void SetNamer(std::shared_ptr<stacks::Namer> namer) { stacks_.SetNamer(std::move(namer)); }

  // An outlet first gets the schemas, and then the hits that are offered from now on.
  void Attach(Outlet& outlet);
  void Detach(Outlet& outlet);

  void Offer(uint32_t output, const filter::Hit& hit, uint64_t time_ns, uint64_t task_key,
             bool late, const stacks::Capture* stack = nullptr);
  void CountFiltered(uint64_t count);
  void CountUndecided();
  void CountThrottled() { tally_.throttled += remaining_ != 0 ? 1 : 0; }
  void ReportLost(uint64_t count, v1::LossStage stage);

  // Sends a gap or a notice, after the hits so far.
  void Announce(v1::SubscribeResponse message);

  void Flush();
  void FlushIfDue() {
    if (!stacks_.CanWait()) Flush();
  }

 private:
  struct Output {
    Message schema;
    std::optional<filter::Filter> filter;
  };

  void SendBatch();
  int64_t WallOffsetNs();

  uint64_t remaining_;
  const size_t max_batch_bytes_;
  std::vector<Output> outputs_;  // in step with the builder's tables
  std::vector<Outlet*> outlets_;
  std::shared_ptr<const kernel::SymbolTable> symbols_;
  event::BatchBuilder builder_;
  stacks::Collector stacks_;
  Tally tally_;
  int64_t wall_offset_ns_ = 0;
};

}  // namespace tracerd::pipeline
