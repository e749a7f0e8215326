// One subscriber's queue and account.

#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>

#include "daemon/pipeline/feed.h"
#include "daemon/subscriptions/ledger.h"

namespace tracerd::subscriptions {

inline constexpr uint64_t kMinQueueBytes = uint64_t{64} << 10;
inline constexpr uint64_t kDefaultQueueBytes = uint64_t{32} << 20;
inline constexpr uint64_t kMaxQueueBytes = uint64_t{1} << 30;

// Gaps, notices and schemas are never dropped, so a stream that leaves this many unread is ended.
inline constexpr size_t kMaxUnreadReports = 100'000;

// What a client reads, from `ready` to `summary`.
class Stream {
 public:
  virtual ~Stream() = default;

  virtual uint64_t id() const = 0;

  // The next message, or null if none comes within `patience`.
  virtual pipeline::Message Next(std::chrono::milliseconds patience) = 0;
};

// Thread-safe. The engine fills the queue, and one thread empties it. Its lock is taken once for a
// batch, and is never held while anything waits.
class Subscriber final : public pipeline::Outlet, public Stream {
 public:
  // `wake` is called when wanted_end() has changed.
  Subscriber(uint64_t id, uint64_t queue_bytes, Ledger& ledger, std::function<void()> wake)
      : id_(id), limit_bytes_(queue_bytes), ledger_(ledger), wake_(std::move(wake)) {}

  uint64_t id() const override { return id_; }

  bool SendBatch(const pipeline::Message& message, size_t bytes) override;
  bool SendPending(const std::shared_ptr<stacks::PendingBatch>& batch, size_t bytes) override;
  void Send(const pipeline::Message& message) override;
  void SendLost(uint64_t count, v1::LossStage stage) override;
  void Count(const pipeline::Tally& tally) override;
  void OnCountReached() override;

  void CountMissed(uint64_t count);

  // Never drops them, so the caller looks at queued_bytes() first.
  void SendCounts(const pipeline::Message& message, size_t bytes);

  // Queues the summary, which is the last message.
  void Finish(v1::EndReason reason);

  pipeline::Message Next(std::chrono::milliseconds patience) override;

  // Why the stream should be ended, if it should.
  v1::EndReason wanted_end() const;

  v1::Summary totals() const;
  uint64_t queued_bytes() const;
  uint64_t limit_bytes() const { return limit_bytes_; }

 private:
  struct Entry {
    pipeline::Message message;
    size_t bytes = 0;
    v1::Lost* lost = nullptr;                       // into `message`, which is this queue's own
    std::shared_ptr<stacks::PendingBatch> pending;  // which takes the place of `message`
  };

  bool Admit(Entry entry);
  void ChargeForStacks();
  bool AwaitStacks(std::unique_lock<std::mutex>& lock, std::chrono::milliseconds patience);
  void Push(Entry entry);
  void AddLost(uint64_t count, v1::LossStage stage);

  const uint64_t id_;
  const uint64_t limit_bytes_;
  Ledger& ledger_;
  const std::function<void()> wake_;

  mutable std::mutex mutex_;
  std::condition_variable filled_;
  std::deque<Entry> queue_;
  std::deque<Entry*> uncharged_;  // those whose stacks are not yet in their `bytes`
  bool told_of_stacks_ = false;
  uint64_t queued_bytes_ = 0;
  size_t unread_reports_ = 0;
  v1::Summary totals_;
  bool had_gap_ = false;
  v1::EndReason wanted_end_ = v1::END_REASON_UNSPECIFIED;
};

}  // namespace tracerd::subscriptions
