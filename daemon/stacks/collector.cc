#include "daemon/stacks/collector.h"

#include <utility>

#include "lib/base/clock.h"

namespace tracerd::stacks {
namespace {

constexpr uint64_t kFillNs = 40 * kNsPerMs;

// A batch takes 256 whole stacks or 2048 single frames, whose names then nearly always fit it.
constexpr size_t kFullWeight = 2048;
constexpr size_t kWholeStackWeight = 8;

}  // namespace

void Collector::Add(uint16_t event, const Capture& capture) {
  if (empty()) begun_ns_ = MonotonicNs();
  const size_t waiting = *backlog_bytes_ + bytes_;
  if (capture.raw == nullptr || waiting >= kMaxBacklogBytes + kMaxBacklogBytes / 4) {
    return dropped_.push_back(event);
  }
  asked_.push_back(event);
  Capture& kept = captures_.emplace_back(capture);
  if (waiting >= kMaxBacklogBytes && !kept.leaf_only) {
    kept.raw = std::make_shared<const RawStack>(capture.raw->Leaf());
    kept.leaf_only = true;
    kept.cut = v1::STACK_CUT_DROPPED;
  }
  // A process that keeps mapping code has another address space for each stack.
  const bool shares = captures_.size() > 1 && captures_.rbegin()[1].space == kept.space;
  bytes_ += sizeof kept + kept.raw->bytes() + kept.hijacked.size() * sizeof(uint64_t) +
            (shares ? 0 : kept.space->since.all().size_bytes());
  weight_ += kept.leaf_only ? 1 : kWholeStackWeight;
}

bool Collector::full() const { return weight_ >= kFullWeight || bytes_ >= kMaxBacklogBytes / 8; }

bool Collector::CanWait() const { return !empty() && MonotonicNs() < begun_ns_ + kFillNs; }

std::shared_ptr<PendingBatch> Collector::Finish(PendingBatch::Message bare) {
  auto batch = std::make_shared<PendingBatch>(std::move(bare), std::exchange(asked_, {}),
                                              std::exchange(dropped_, {}));
  const size_t bytes = std::exchange(bytes_, 0);
  *backlog_bytes_ += bytes;
  weight_ = 0;
  namer_->Name(batch, std::exchange(captures_, {}),
               {nullptr, [backlog = backlog_bytes_, bytes](void*) { *backlog -= bytes; }});
  return batch;
}

}  // namespace tracerd::stacks
