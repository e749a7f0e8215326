#include "client/serve/outbox.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <utility>

namespace tracerd::serve {
namespace {

using std::chrono::milliseconds;

constexpr size_t kRequestBytes = 1 << 20;
constexpr milliseconds kGatherTime(200);
constexpr milliseconds kFirstPause(250);
constexpr milliseconds kLongestPause(5000);

}  // namespace

uint64_t Account::AllLost() const { return std::accumulate(lost.begin(), lost.end(), uint64_t{0}); }

Outbox::Outbox(const Endpoint& endpoint, std::string signal, std::chrono::nanoseconds retry_for)
    : signal_(std::move(signal)),
      retry_for_(std::min<std::chrono::nanoseconds>(retry_for, std::chrono::years(1))),
      collector_(endpoint, signal_),
      sender_(std::async(std::launch::async, [this] { Run(); })) {}

bool Outbox::Put(Parcel parcel) {
  parcel.bytes.shrink_to_fit();
  const std::scoped_lock lock(mutex_);
  if (account_.waiting_bytes + parcel.bytes.size() > kMostBytes) {
    account_.lost[kQueueFull] += parcel.items;
    return false;
  }
  account_.waiting += parcel.items;
  account_.told += parcel.tells;
  account_.waiting_bytes += parcel.bytes.size();
  queue_.push_back({std::move(parcel), Clock::now() + retry_for_});
  changed_.notify_one();
  return true;
}

uint64_t Outbox::RemoveOldest(bool was_taken) {
  if (!was_taken) account_.told -= queue_.front().parcel.tells;
  const uint64_t items = queue_.front().parcel.items;
  account_.waiting -= items;
  account_.waiting_bytes -= queue_.front().parcel.bytes.size();
  queue_.pop_front();
  return items;
}

std::optional<Outbox::Clock::duration> Outbox::SendOldest(std::unique_lock<std::mutex>& lock) {
  std::string request;
  size_t count = 0;
  while (count < queue_.size() && request.size() < kRequestBytes) {
    request += queue_[count++].parcel.bytes;
  }
  lock.unlock();
  const Delivery delivery = collector_.Post(request);
  if (!abandoned_) troubles_.Note("the export of " + signal_, delivery.status);
  lock.lock();
  const bool was_taken = delivery.status.ok() || delivery.rejected != 0;
  is_failing_ = !was_taken;
  is_away_ = delivery.may_retry;
  account_.failed_requests += !was_taken;
  if (delivery.may_retry) return delivery.retry_after;
  uint64_t items = 0;
  for (; count > 0; --count) items += RemoveOldest(was_taken);
  const uint64_t rejected = was_taken ? std::min(items, delivery.rejected) : items;
  account_.lost[kRejected] += rejected;
  account_.sent += items - rejected;
  return std::nullopt;
}

void Outbox::Run() {
  std::minstd_rand random(Clock::now().time_since_epoch().count());
  milliseconds pause = kFirstPause;
  for (std::unique_lock lock(mutex_);;) {
    changed_.wait(lock, [&] { return closing_ || !queue_.empty(); });
    changed_.wait_for(lock, kGatherTime,
                      [&] { return closing_ || account_.waiting_bytes >= kRequestBytes; });
    if (abandoned_ || queue_.empty()) return;
    const bool is_last_try = closing_;
    const std::optional<Clock::duration> asked = SendOldest(lock);
    if (!asked) {
      pause = kFirstPause;
      continue;
    }
    if (is_last_try) return;
    // At random within the upper half, so that a fleet does not come back all at once.
    const milliseconds own = pause / 2 + milliseconds(random() % (pause.count() / 2));
    pause = std::min(2 * pause, kLongestPause);
    const auto next_try =
        Clock::now() + std::clamp<Clock::duration>(*asked, own, 12 * kLongestPause);
    while (!queue_.empty() && queue_.front().expiry < next_try) {
      account_.lost[kTimedOut] += RemoveOldest(false);
    }
    changed_.wait_until(lock, next_try, [&] { return closing_; });
  }
}

void Outbox::Close(Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  closing_ = true;
  changed_.notify_one();
  lock.unlock();
  while (sender_.wait_until(deadline) != std::future_status::ready) {
    abandoned_ = true;
    collector_.Interrupt();
    deadline = Clock::now() + kGatherTime;
  }
  lock.lock();
  while (!queue_.empty()) account_.lost[kShutdown] += RemoveOldest(false);
}

Account Outbox::account() const {
  const std::scoped_lock lock(mutex_);
  return account_;
}

bool Outbox::is_worth_telling() const {
  const std::scoped_lock lock(mutex_);
  return !is_failing_ || (is_away_ && queue_.empty());
}

}  // namespace tracerd::serve
