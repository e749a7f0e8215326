#include "daemon/subscriptions/aggregating.h"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <utility>

#include "lib/base/clock.h"

namespace tracerd::subscriptions {
namespace {

using pipeline::Message;

// By when the drain thread has passed on an event, unless it is behind.
constexpr int64_t kLagNs = 50 * kNsPerMs;

// So a client can be 64 small results behind, or one large one.
constexpr size_t kMostQueuedBytes = size_t{4} << 20;
constexpr size_t kResultOverheadBytes = size_t{64} << 10;

}  // namespace

Aggregating::Aggregating(std::shared_ptr<Stream> events, const v1::Aggregation& aggregation,
                         int64_t start_wall_ns, std::function<void(v1::EndReason)> end)
    : events_(std::move(events)),
      end_(std::move(end)),
      patience_(aggregation.has_interval() ? 25 : 100),
      windows_(aggregation, start_wall_ns),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void Aggregating::Run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "tracerd-agg");
  for (bool over = false; !over && !stop.stop_requested(); PassOn()) {
    const int64_t asked_ns = WallNs();
    Message message = events_->Next(patience_);
    if (message == nullptr) {
      windows_.Advance(asked_ns - kLagNs);
      continue;
    }
    over = message->has_summary();
    if (over) windows_.EndAt(WallNs());
    if (const absl::Status taken = windows_.Take(std::move(message)); !taken.ok()) {
      spdlog::error("stream {} cannot be aggregated: {}", id(), MessageOf(taken));
      end_(v1::END_REASON_CANCELLED);
    }
  }
}

void Aggregating::PassOn() {
  while (true) {
    std::unique_lock lock(mutex_);
    const bool is_behind = queued_bytes_ >= kMostQueuedBytes;
    lock.unlock();
    Message message = windows_.Pop(is_behind);
    if (message == nullptr) return;
    Push(std::move(message));
  }
}

void Aggregating::Push(Message message) {
  const size_t bytes =
      message->has_aggregate() ? message->SpaceUsedLong() + kResultOverheadBytes : 0;
  std::unique_lock lock(mutex_);
  // Losses with nothing between them are one message, so a stuck client's queue does not grow.
  for (auto entry = queue_.rbegin();
       message->has_lost() && entry != queue_.rend() && entry->message->has_lost(); ++entry) {
    if (entry->message->lost().stage() != message->lost().stage()) continue;
    auto sum = std::make_shared<v1::SubscribeResponse>(*entry->message);
    sum->mutable_lost()->set_count(sum->lost().count() + message->lost().count());
    entry->message = std::move(sum);
    return;
  }
  queued_bytes_ += bytes;
  queue_.push_back({std::move(message), bytes});
  filled_.notify_one();
  if (queue_.size() != kMaxUnreadReports) return;
  lock.unlock();
  end_(v1::END_REASON_CANCELLED);
}

Message Aggregating::Next(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  if (!filled_.wait_for(lock, patience, [this] { return !queue_.empty(); })) return nullptr;
  Entry entry = std::move(queue_.front());
  queue_.pop_front();
  queued_bytes_ -= entry.bytes;
  return std::move(entry.message);
}

}  // namespace tracerd::subscriptions
