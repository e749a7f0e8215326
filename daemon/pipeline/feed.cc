#include "daemon/pipeline/feed.h"

#include <cstdlib>

#include "lib/base/clock.h"

namespace tracerd::pipeline {

Feed::Feed(uint64_t count, size_t max_batch_bytes)
    : remaining_(count == 0 ? UINT64_MAX : count), max_batch_bytes_(max_batch_bytes) {}

uint32_t Feed::AddOutput(v1::Schema schema, std::optional<filter::Filter> filter) {
  for (uint32_t i = 0; i < outputs_.size(); ++i) {
    const v1::Schema& known = outputs_[i].schema->schema();
    schema.set_id(known.id());
    if (known.probe() == schema.probe() &&
        known.SerializeAsString() == schema.SerializeAsString()) {
      return i;
    }
  }
  schema.set_id(outputs_.size() + 1);
  const uint32_t output = builder_.AddTable(schema);
  auto message = std::make_shared<v1::SubscribeResponse>();
  *message->mutable_schema() = std::move(schema);
  for (Outlet* outlet : outlets_) outlet->Send(message);
  outputs_.push_back({std::move(message), std::move(filter)});
  return output;
}

void Feed::Attach(Outlet& outlet) {
  Flush();
  for (const Output& output : outputs_) outlet.Send(output.schema);
  outlets_.push_back(&outlet);
}

void Feed::Detach(Outlet& outlet) {
  Flush();
  std::erase(outlets_, &outlet);
}

void Feed::Offer(uint32_t output, const filter::Hit& hit, uint64_t time_ns, uint64_t task_key,
                 bool late, const stacks::Capture* stack) {
  if (remaining_ == 0) return;
  if (std::optional<filter::Filter>& filter = outputs_[output].filter) {
    const filter::Verdict verdict = filter->Judge(hit);
    if (verdict == filter::Verdict::kUndecided) return CountUndecided();
    if (verdict == filter::Verdict::kFalse) return CountFiltered(1);
  }
  builder_.Add(output, time_ns, hit.cpu, task_key, hit.task, hit.cells);
  if (late) ++tally_.late;
  if (stack != nullptr) [[unlikely]] {
    stacks_.Add(builder_.count() - 1, *stack);
    if (stacks_.full()) return Flush();
  }
  if (builder_.bytes() >= max_batch_bytes_ || builder_.full() || builder_.count() == remaining_) {
    Flush();
  }
}

void Feed::CountFiltered(uint64_t count) {
  if (remaining_ != 0) tally_.filtered += count;
}

void Feed::CountUndecided() {
  CountFiltered(1);
  if (remaining_ != 0) ++tally_.undecided;
}

void Feed::ReportLost(uint64_t count, v1::LossStage stage) {
  Flush();
  if (remaining_ == 0) return;
  for (Outlet* outlet : outlets_) outlet->SendLost(count, stage);
}

void Feed::Announce(v1::SubscribeResponse message) {
  Flush();
  const auto shared = std::make_shared<const v1::SubscribeResponse>(std::move(message));
  for (Outlet* outlet : outlets_) outlet->Send(shared);
}

void Feed::Flush() {
  if (tally_.filtered != 0 || tally_.late != 0 || tally_.throttled != 0) {
    for (Outlet* outlet : outlets_) outlet->Count(tally_);
    tally_ = {};
  }
  if (builder_.count() != 0) SendBatch();
}

void Feed::SendBatch() {
  auto message = std::make_shared<v1::SubscribeResponse>();
  v1::Batch& batch = *message->mutable_batch();
  size_t bytes = builder_.bytes();
  for (const uint64_t address : symbols_ ? builder_.KernelAddresses() : std::vector<uint64_t>()) {
    if (std::optional<std::string> name = symbols_->Name(address)) {
      v1::Symbol& symbol = *batch.add_symbols();
      symbol.set_address(address);
      symbol.set_name(*std::move(name));
      bytes += symbol.ByteSizeLong();
    }
  }
  builder_.Finish(WallOffsetNs(), batch);

  bool taken = false;
  const auto pending = stacks_.empty() ? nullptr : stacks_.Finish(message);
  for (Outlet* outlet : outlets_) {
    taken |= pending ? outlet->SendPending(pending, bytes) : outlet->SendBatch(message, bytes);
  }
  if (taken) remaining_ -= batch.count();
  if (remaining_ != 0) return;
  for (Outlet* outlet : outlets_) outlet->OnCountReached();
}

// The two clocks differ by a constant until the wall clock is set. Following the jitter of reading
// them would let wall times run backwards from one batch to the next.
int64_t Feed::WallOffsetNs() {
  constexpr auto kJitterNs = static_cast<int64_t>(kNsPerMs);
  const auto before_ns = static_cast<int64_t>(MonotonicNs());
  const int64_t offset_ns = WallNs() - before_ns;
  const bool preempted = static_cast<int64_t>(MonotonicNs()) - before_ns > kJitterNs / 100;
  if (wall_offset_ns_ == 0 || (!preempted && std::abs(offset_ns - wall_offset_ns_) > kJitterNs)) {
    wall_offset_ns_ = offset_ns;
  }
  return wall_offset_ns_;
}

}  // namespace tracerd::pipeline
