#include "daemon/subscriptions/subscriber.h"

#include <utility>

#include "daemon/subscriptions/reporter.h"
#include "lib/event/stack_table.h"
#include "lib/event/timestamp.h"

namespace tracerd::subscriptions {
namespace {

// What a queued batch takes besides its data.
constexpr size_t kBatchOverheadBytes = 512;

}  // namespace

void Subscriber::Push(Entry entry) {
  queued_bytes_ += entry.bytes;
  if (entry.bytes == 0 && entry.lost == nullptr) ++unread_reports_;
  queue_.push_back(std::move(entry));
  filled_.notify_one();
}

bool Subscriber::SendBatch(const pipeline::Message& message, size_t bytes) {
  return Admit({message, bytes + kBatchOverheadBytes});
}

bool Subscriber::SendPending(const std::shared_ptr<stacks::PendingBatch>& batch, size_t bytes) {
  return Admit({.message = batch->bare(), .bytes = bytes + kBatchOverheadBytes, .pending = batch});
}

bool Subscriber::Admit(Entry entry) {
  const uint32_t count = entry.message->batch().count();
  const std::scoped_lock lock(mutex_);
  ChargeForStacks();
  if (queued_bytes_ != 0 && queued_bytes_ + entry.bytes > limit_bytes_) {
    AddLost(count, v1::LOSS_STAGE_QUEUE);
    return false;
  }
  ledger_.AddDelivered(count);
  totals_.set_delivered(totals_.delivered() + count);
  Push(std::move(entry));
  if (queue_.back().pending != nullptr) uncharged_.push_back(&queue_.back());
  return true;
}

void Subscriber::ChargeForStacks() {
  for (; !uncharged_.empty() && uncharged_.front()->pending->finished(); uncharged_.pop_front()) {
    const size_t bytes = uncharged_.front()->pending->stack_bytes();
    uncharged_.front()->bytes += bytes;
    queued_bytes_ += bytes;
  }
}

// Returns whether the first message is ready. Only the caller's thread takes it from the queue.
bool Subscriber::AwaitStacks(std::unique_lock<std::mutex>& lock,
                             std::chrono::milliseconds patience) {
  Entry& entry = queue_.front();
  if (entry.pending == nullptr) return true;
  lock.unlock();
  pipeline::Message whole = entry.pending->Wait(patience);
  lock.lock();
  if (whole == nullptr) return false;
  ChargeForStacks();
  const std::string problem = std::exchange(entry.pending, nullptr)->problem();
  entry.message = std::move(whole);
  event::CountStacks(entry.message->batch(), totals_);
  if (problem.empty() || std::exchange(told_of_stacks_, true)) return true;
  ++unread_reports_;
  queue_.push_front({std::make_shared<v1::SubscribeResponse>(
      MakeNotice("stacks_failed", "", "stacks were dropped: " + problem))});
  return true;
}

void Subscriber::Send(const pipeline::Message& message) {
  const std::scoped_lock lock(mutex_);
  had_gap_ = had_gap_ || message->has_gap();
  if (message->has_gap()) ledger_.AddGap(this, message->gap());
  Push({message});
  if (unread_reports_ < kMaxUnreadReports) return;
  wanted_end_ = v1::END_REASON_CANCELLED;
  wake_();
}

void Subscriber::SendLost(uint64_t count, v1::LossStage stage) {
  const std::scoped_lock lock(mutex_);
  AddLost(count, stage);
}

// Losses with nothing between them are one message, so a stuck subscriber's queue does not grow.
void Subscriber::AddLost(uint64_t count, v1::LossStage stage) {
  totals_.set_lost(totals_.lost() + count);
  ledger_.AddLost(count, stage);
  for (auto entry = queue_.rbegin(); entry != queue_.rend() && entry->lost != nullptr; ++entry) {
    if (entry->lost->stage() != stage) continue;
    entry->lost->set_count(entry->lost->count() + count);
    return;
  }
  auto message = std::make_shared<v1::SubscribeResponse>();
  v1::Lost* lost = message->mutable_lost();
  *lost->mutable_time() = event::ToTimestamp(WallNs());
  lost->set_count(count);
  lost->set_stage(stage);
  Push({.message = std::move(message), .lost = lost});
}

void Subscriber::Count(const pipeline::Tally& tally) {
  const std::scoped_lock lock(mutex_);
  totals_.set_filtered(totals_.filtered() + tally.filtered);
  ledger_.AddFiltered(tally.filtered);
  totals_.set_undecided(totals_.undecided() + tally.undecided);
  totals_.set_late(totals_.late() + tally.late);
  if (totals_.throttled() == 0 && tally.throttled != 0) {
    Push({std::make_shared<v1::SubscribeResponse>(MakeNotice(
        "throttled", "",
        "the kernel pauses sampling, which is faster than kernel.perf_event_max_sample_rate "
        "allows; lower the frequency, or raise the period"))});
  }
  totals_.set_throttled(totals_.throttled() + tally.throttled);
}

void Subscriber::SendCounts(const pipeline::Message& message, size_t bytes) {
  const std::scoped_lock lock(mutex_);
  Push({message, bytes + kBatchOverheadBytes});
}

void Subscriber::OnCountReached() {
  const std::scoped_lock lock(mutex_);
  wanted_end_ = v1::END_REASON_COUNT;
  wake_();
}

void Subscriber::CountMissed(uint64_t count) {
  const std::scoped_lock lock(mutex_);
  totals_.set_missed(totals_.missed() + count);
  ledger_.AddMissed(count);
}

void Subscriber::Finish(v1::EndReason reason) {
  ledger_.CloseGaps(this);
  auto message = std::make_shared<v1::SubscribeResponse>();
  *message->mutable_summary() = totals();
  const std::scoped_lock lock(mutex_);
  // The count may have been reached by the last events before some other end.
  message->mutable_summary()->set_end_reason(wanted_end_ == v1::END_REASON_COUNT ? wanted_end_
                                                                                 : reason);
  Push({std::move(message)});
}

pipeline::Message Subscriber::Next(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  if (!filled_.wait_for(lock, patience, [this] { return !queue_.empty(); })) return nullptr;
  if (!AwaitStacks(lock, patience)) return nullptr;
  Entry entry = std::move(queue_.front());
  queue_.pop_front();
  queued_bytes_ -= entry.bytes;
  if (entry.bytes == 0 && entry.lost == nullptr) --unread_reports_;
  if (!entry.message->has_summary()) return std::move(entry.message);
  // Stacks are counted as they are read, which may be after the summary was queued.
  auto last = std::make_shared<v1::SubscribeResponse>(*entry.message);
  last->mutable_summary()->set_stacks_dropped(totals_.stacks_dropped());
  last->mutable_summary()->set_stacks_cut(totals_.stacks_cut());
  return last;
}

v1::EndReason Subscriber::wanted_end() const {
  const std::scoped_lock lock(mutex_);
  return wanted_end_;
}

v1::Summary Subscriber::totals() const {
  const std::scoped_lock lock(mutex_);
  v1::Summary totals = totals_;
  totals.set_complete(totals.lost() == 0 && totals.missed() == 0 && totals.throttled() == 0 &&
                      !had_gap_);
  return totals;
}

uint64_t Subscriber::queued_bytes() const {
  const std::scoped_lock lock(mutex_);
  return queued_bytes_;
}

}  // namespace tracerd::subscriptions
