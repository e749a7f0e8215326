#include "daemon/subscriptions/ledger.h"

#include <string_view>

#include "absl/strings/ascii.h"
#include "lib/event/timestamp.h"

namespace tracerd::subscriptions {

void Ledger::AddDelivered(uint64_t count) {
  const std::scoped_lock lock(mutex_);
  delivered_ += count;
}

void Ledger::AddFiltered(uint64_t count) {
  const std::scoped_lock lock(mutex_);
  filtered_ += count;
}

void Ledger::AddMissed(uint64_t count) {
  const std::scoped_lock lock(mutex_);
  missed_ += count;
}

void Ledger::AddLost(uint64_t count, v1::LossStage stage) {
  const std::scoped_lock lock(mutex_);
  lost_.at(stage) += count;
}

void Ledger::AddGap(const void* subscriber, const v1::Gap& gap) {
  const std::scoped_lock lock(mutex_);
  event::GapClock& clock = gaps_[subscriber][gap.reason()];
  clock.Open(gap.probe(), event::ToWallNs(gap.from()));
  if (gap.has_to()) clock.Close(gap.probe(), event::ToWallNs(gap.to()));
}

void Ledger::CloseGaps(const void* subscriber) {
  const std::scoped_lock lock(mutex_);
  const auto gone = gaps_.extract(subscriber);
  if (gone.empty()) return;
  for (auto& [reason, clock] : gone.mapped()) uncovered_ns_[reason] += clock.TotalNs(WallNs());
}

void Ledger::Describe(v1::GetHealthResponse& health) {
  constexpr std::string_view kPrefix = "LOSS_STAGE_";
  const std::scoped_lock lock(mutex_);
  health.set_delivered(delivered_);
  health.set_filtered(filtered_);
  health.set_missed(missed_);
  health.set_hits(delivered_ + filtered_ + lost_[v1::LOSS_STAGE_RING] +
                  lost_[v1::LOSS_STAGE_QUEUE] + lost_[v1::LOSS_STAGE_DECODE]);
  for (int stage = v1::LOSS_STAGE_RING; stage < v1::LossStage_ARRAYSIZE; ++stage) {
    const std::string name = v1::LossStage_Name(stage).substr(kPrefix.size());
    (*health.mutable_lost())[absl::AsciiStrToLower(name)] = lost_[stage];
  }
  auto& uncovered_ns = *health.mutable_uncovered_ns();
  // A series that begins above zero would hide its first rise from a rate.
  for (const char* reason : {"file_changed", "not_resolved", "not_armed", "over_budget",
                             "recorder_waiting", "metric_waiting"}) {
    uncovered_ns[reason] = 0;
  }
  for (const auto& [reason, ns] : uncovered_ns_) uncovered_ns[reason] += ns;
  for (auto& [subscriber, clocks] : gaps_) {
    for (auto& [reason, clock] : clocks) uncovered_ns[reason] += clock.TotalNs(WallNs());
  }
}

}  // namespace tracerd::subscriptions
