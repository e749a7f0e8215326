#include "daemon/subscriptions/governor.h"

#include <algorithm>
#include <cmath>

#include "lib/base/clock.h"

namespace tracerd::subscriptions {
namespace {

// A bucket holds so long a time's worth of its share, which lets a burst pass whole. That is also
// the most that it can owe.
constexpr double kBurstNs = 4e9;

// A turn begins when the bucket holds this long a time's worth.
constexpr double kTurnNs = 1e9;

// While an event is paused its bucket fills more slowly, which leaves room for errors of estimate.
constexpr double kThrottledFill = 0.7;

// Events are paused until the rest take no more than this part of the share.
constexpr double kRoom = 0.5;

// A paused event goes on costing for about this long, until its perf events are closed.
constexpr double kDisarmingNs = 10e6;

// The time over which `share` is averaged, and that between turns, in which a new cost shows.
constexpr double kSmoothingNs = 50e6;
constexpr uint64_t kBetweenTurnsNs = 100 * kNsPerMs;

}  // namespace

Bucket::Bucket(double share) : share_(share), level_ns_(share * kBurstNs) {}

bool Governor::Charge(Bucket& bucket, std::vector<Claim>& claims, uint64_t now_ns,
                      uint64_t elapsed_ns) {
  double spent_ns = 0;
  double share = 0;
  bool throttled = false;
  for (const auto& [payer, spender, weight] : claims) {
    spent_ns += spender->spent_ns * weight;
    share += spender->paused ? 0 : spender->share * weight;
    throttled |= spender->paused;
  }
  const double capacity_ns = bucket.share_ * kBurstNs;
  const double fill_ns =
      bucket.share_ * static_cast<double>(elapsed_ns) * (throttled ? kThrottledFill : 1);
  bucket.level_ns_ = std::clamp(bucket.level_ns_ + fill_ns - spent_ns, -capacity_ns, capacity_ns);
  const bool urgent = share > bucket.share_ * kRoom;
  if (bucket.level_ns_ >= 0 || !urgent) return urgent;

  std::ranges::sort(claims, std::greater(),
                    [](const Claim& claim) { return claim.spender->share * claim.weight; });
  for (const auto& [payer, spender, weight] : claims) {
    if (share <= bucket.share_ * kRoom) break;
    if (spender->paused) continue;
    share -= spender->share * weight;
    bucket.level_ns_ -= spender->share * weight * kDisarmingNs;
    spender->paused = payer->changed = true;
    spender->paused_ns = now_ns;
  }
  return true;
}

void Governor::Resume(uint64_t now_ns, std::span<Payer> payers) {
  const auto has_a_turn = [](const Bucket& bucket) {
    return bucket.level_ns_ >= bucket.share_ * kTurnNs;
  };
  Claim first{};
  for (Payer& payer : payers) {
    if (!has_a_turn(*payer.bucket) || (payer.pooled && !has_a_turn(pool_))) continue;
    for (Spender* spender : payer.spenders) {
      if (spender->paused && (!first.spender || spender->paused_ns < first.spender->paused_ns)) {
        first = {&payer, spender};
      }
    }
  }
  if (first.spender == nullptr) return;
  first.spender->paused = false;
  first.payer->changed = true;
  resumed_ns_ = now_ns;
}

bool Governor::Step(uint64_t now_ns, uint64_t elapsed_ns, std::span<Payer> payers) {
  if (elapsed_ns == 0) return false;
  const auto elapsed = static_cast<double>(elapsed_ns);
  const double novelty = 1 - std::exp(-elapsed / kSmoothingNs);
  bool urgent = false;
  std::vector<Claim> pooled;
  for (Payer& payer : payers) {
    std::vector<Claim> own;
    for (Spender* spender : payer.spenders) {
      spender->share += novelty * (spender->spent_ns / elapsed - spender->share);
      own.push_back({&payer, spender, 1});
      if (payer.pooled) pooled.push_back({&payer, spender, spender->weight});
    }
    urgent |= Charge(*payer.bucket, own, now_ns, elapsed_ns);
  }
  urgent |= Charge(pool_, pooled, now_ns, elapsed_ns);
  if (now_ns >= resumed_ns_ + kBetweenTurnsNs) Resume(now_ns, payers);
  return urgent || now_ns < resumed_ns_ + kBetweenTurnsNs;
}

}  // namespace tracerd::subscriptions
