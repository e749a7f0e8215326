#include "client/stream_ledger.h"

#include <algorithm>
#include <utility>

#include "client/response_reader.h"
#include "lib/base/bytes.h"
#include "lib/event/stack_table.h"
#include "lib/event/timestamp.h"

namespace tracerd::client::internal {

using event::ToTimestamp;
using event::ToWallNs;

StreamLedger::StreamLedger(bool targets_pids) : targets_pids_(targets_pids) {
  total_.set_complete(true);
}

void StreamLedger::Begin(const v1::Ready& ready) {
  const int64_t daemon_start_ns = ToWallNs(ready.daemon_start_time());
  settled_ = false;
  told_ = 0;
  begun_ns_ = WallNs();
  if (!gap_) {
    booted_by_ns_ = daemon_start_ns;
    return;
  }
  covered_ns_ = std::max({NowNs(), daemon_start_ns, ToWallNs(gap_->from())});
  *gap_->mutable_to() = ToTimestamp(*covered_ns_);
  checks_boot_ = targets_pids_ && (checks_boot_ || gap_->reason() == "daemon_restarted");
  *ready_.emplace_back().mutable_gap() = *std::exchange(gap_, std::nullopt);
  if (targets_pids_) {
    Tell("target_assumed", "tracing whatever has the target's ids now, after the gap");
  }
}

absl::Status StreamLedger::Add(v1::SubscribeResponse message) {
  // Each subscription numbers its schemas afresh.
  ASSIGN_OR_RETURN(const bool is_news, joiner_.Admit(message));
  if (!is_news) return absl::OkStatus();
  const uint64_t events = message.batch().count() + message.aggregate().delivered();
  total_.set_delivered(total_.delivered() + events);
  total_.set_lost(total_.lost() + message.lost().count());
  told_ += events + message.lost().count();
  event::CountStacks(message.batch(), total_);
  const v1::Columns& columns = message.batch().columns();
  if (const std::string& times = columns.mono_ns(); times.size() >= sizeof(uint64_t)) {
    const auto last_ns = Load<uint64_t>(times.data() + times.size() - sizeof(uint64_t));
    covered_ns_ = ToWallNs(last_ns, columns.wall_offset_ns());
    checks_boot_ = false;
    // A suspend, or a step of the clock, moves the time of the boot too.
    booted_by_ns_ = std::max(booted_by_ns_, ToWallNs(kNsPerSecond, columns.wall_offset_ns()));
  } else if (message.has_aggregate()) {
    covered_ns_ = ToWallNs(message.aggregate().to());
  } else if (message.has_heartbeat()) {
    const int64_t time_ns = ToWallNs(message.heartbeat().time());
    skew_ns_ = ToWallNs(time_ns, -WallNs());
    covered_ns_ = ToWallNs(time_ns, -kHeartbeatLeadNs);
  } else if (message.has_gap() && message.gap().has_to()) {
    probe_gaps_.erase(recording::KeyOf(message.gap()));
  } else if (message.has_gap()) {
    probe_gaps_[recording::KeyOf(message.gap())] = message.gap();
  }
  ready_.push_back(std::move(message));
  return absl::OkStatus();
}

bool StreamLedger::ShowsReboot(const v1::SubscribeResponse& message) const {
  // The monotonic clock's offset is the time of the boot.
  return checks_boot_ && message.has_batch() &&
         message.batch().columns().wall_offset_ns() > booted_by_ns_;
}

void StreamLedger::Settle(const v1::Summary& summary) {
  settled_ = true;
  if (const uint64_t sent = summary.delivered() + summary.lost(); sent > told_) {
    v1::SubscribeResponse rest;
    *rest.mutable_lost()->mutable_time() = ToTimestamp(NowNs());
    rest.mutable_lost()->set_count(sent - told_);
    rest.mutable_lost()->set_stage(v1::LOSS_STAGE_NETWORK);
    Add(std::move(rest)).IgnoreError();
    total_.set_complete(false);
  }
  total_.set_filtered(total_.filtered() + summary.filtered());
  total_.set_undecided(total_.undecided() + summary.undecided());
  total_.set_missed(total_.missed() + summary.missed());
  total_.set_throttled(total_.throttled() + summary.throttled());
  total_.set_late(total_.late() + summary.late());
  if (!summary.complete()) total_.set_complete(false);
}

void StreamLedger::OpenGap(const std::string& reason) {
  total_.set_complete(false);
  const auto from = ToTimestamp(covered_ns_.value_or(begun_ns_));
  // This gap takes over from those of single probes, whose ends would never come.
  for (auto& [key, gap] : std::exchange(probe_gaps_, {})) {
    v1::SubscribeResponse closed;
    *gap.mutable_to() = ToTimestamp(std::max(ToWallNs(from), ToWallNs(gap.from())));
    *closed.mutable_gap() = std::move(gap);
    Add(std::move(closed)).IgnoreError();
  }
  gap_.emplace().set_reason(reason);
  *gap_->mutable_from() = from;
  *ready_.emplace_back().mutable_gap() = *gap_;
}

void StreamLedger::Tell(const std::string& code, const std::string& message) {
  v1::Notice& notice = *ready_.emplace_back().mutable_notice();
  *notice.mutable_time() = ToTimestamp(NowNs());
  notice.set_code(code);
  notice.set_message(message);
}

void StreamLedger::Finish(v1::EndReason reason, bool in_good_order) {
  total_.set_end_reason(reason);
  if (!in_good_order || !settled_) total_.set_complete(false);
  *ready_.emplace_back().mutable_summary() = total_;
}

bool StreamLedger::Pop(v1::SubscribeResponse& message) {
  if (ready_.empty()) return false;
  message = std::move(ready_.front());
  ready_.pop_front();
  return true;
}

}  // namespace tracerd::client::internal
