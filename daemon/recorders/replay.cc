#include "daemon/recorders/replay.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/state/times.h"
#include "lib/aggregate/input.h"
#include "lib/event/stack_table.h"
#include "lib/event/timestamp.h"

namespace tracerd::recorders {
namespace {

absl::Status CheckRequest(const v1::SubscribeRequest& request) {
  if (request.has_counting() || request.has_sampling() || request.stack() != 0 ||
      request.stack_bytes() != 0) {
    return InvalidArgument("BAD_REQUEST",
                           "a recorder's events cannot be counted, sampled or given stacks anew");
  }
  if (request.events_or_specs().empty() && request.scope().ByteSizeLong() == 0 &&
      request.target().ByteSizeLong() == 0 && request.details().empty() &&
      request.budget().limit_case() == v1::Budget::LIMIT_NOT_SET) {
    return absl::OkStatus();
  }
  return InvalidArgument("BAD_REQUEST",
                         "a recorder has its own specs, target, details and budget\n  choose among "
                         "its events by name or with a filter, such as 'pid == 1234'");
}

absl::Status CheckAggregation(const v1::Aggregation& aggregation, const Recorder& recorder,
                              const filter::Sieve& sieve) {
  std::vector<std::optional<event::Fields>> kinds;
  for (const Message& message : recorder.history().Schemas()) {
    if (sieve.Selects(message->schema().probe())) kinds.emplace_back(message->schema().fields());
  }
  ASSIGN_OR_RETURN(event::Details needed, aggregate::CheckNames(aggregation, kinds));
  const event::Details carried = recorder.standing().details;
  if ((needed |= carried) == carried) return absl::OkStatus();
  return InvalidArgument("BAD_AGGREGATION",
                         "the recorder does not keep that detail of its processes\n  add the "
                         "recorder again with --with");
}

}  // namespace

absl::StatusOr<std::shared_ptr<Replay>> Replay::Open(const v1::SubscribeRequest& request,
                                                     std::shared_ptr<Recorder> recorder,
                                                     v1::StreamInfo info) {
  RETURN_IF_ERROR(CheckRequest(request));
  ASSIGN_OR_RETURN(const uint64_t since_ns, state::ReadNs(request.since(), "the time to go back"));
  ASSIGN_OR_RETURN(const uint64_t duration_ns, state::ReadNs(request.duration(), "the duration"));
  const uint64_t now_ns = MonotonicNs();
  const int64_t from_wall_ns = WallNs() - static_cast<int64_t>(since_ns);
  ASSIGN_OR_RETURN(auto sieve, filter::Sieve::Create(
                                   {.filter = request.filter(),
                                    .events = {request.events().begin(), request.events().end()},
                                    .from_wall_ns = from_wall_ns,
                                    .count = request.count()}));
  sieve.SetCarried(recorder->standing().details);
  recorder->CatchUp();
  const History& history = recorder->history();
  const v1::Recorder described = recorder->Describe();
  for (const Message& schema : history.Schemas())
    RETURN_IF_ERROR(sieve.AddSchema(schema->schema()));
  RETURN_IF_ERROR(sieve.CheckEvents({described.events().begin(), described.events().end()}));
  RETURN_IF_ERROR(sieve.CheckFilter());
  if (request.has_aggregation()) {
    RETURN_IF_ERROR(CheckAggregation(request.aggregation(), *recorder, sieve));
  }

  auto ready = std::make_shared<v1::SubscribeResponse>();
  ready->mutable_ready()->set_stream_id(info.id());
  for (const std::string& name : described.events()) {
    if (sieve.Selects(name)) ready->mutable_ready()->add_events(name);
  }
  *info.mutable_events() = ready->ready().events();
  auto replay = std::make_shared<Replay>(std::move(recorder), std::move(sieve), std::move(info));
  replay->ready_.push_back(std::move(ready));
  replay->totals_.set_complete(true);
  replay->position_ = history.PositionAt(now_ns - std::min(now_ns, since_ns));
  replay->live_chunk_ = history.PositionAt(UINT64_MAX).chunk;
  if (request.has_duration()) replay->deadline_ns_ = MonotonicNs() + duration_ns;
  if (const int64_t begin_ns = event::ToWallNs(described.oldest_time()); begin_ns > from_wall_ns) {
    replay->Pass(subscriptions::MakeNotice(
        "history_begins", "",
        fmt::format("the recorder's history goes back only {:.1f} s",
                    static_cast<double>(WallNs() - begin_ns) / kNsPerSecond)));
  }
  return replay;
}

// Returns whether any event is left in it.
bool Replay::Sift(v1::Batch& batch) {
  absl::StatusOr<filter::Sifted> sifted = sieve_.Sift(batch);
  if (!sifted.ok()) return false;
  const std::scoped_lock lock(mutex_);
  totals_.set_delivered(totals_.delivered() + sifted->passed);
  totals_.set_filtered(totals_.filtered() + sifted->filtered);
  totals_.set_undecided(totals_.undecided() + sifted->undecided);
  if (sifted->part) batch = *std::move(sifted->part);
  if (sifted->passed != 0) event::CountStacks(batch, totals_);
  return sifted->passed != 0;
}

void Replay::Pass(v1::SubscribeResponse message) {
  if (sieve_.exhausted() || !joiner_.Admit(message).value_or(false)) return;
  if (message.has_schema()) sieve_.AddSchema(message.schema()).IgnoreError();
  if (message.has_batch() && !Sift(*message.mutable_batch())) return;
  const std::string& probe = message.has_gap() ? message.gap().probe() : message.notice().probe();
  if (!probe.empty() && !sieve_.Selects(probe)) return;
  const std::scoped_lock lock(mutex_);
  totals_.set_lost(totals_.lost() + message.lost().count());
  if (message.has_lost() || message.has_gap()) totals_.set_complete(false);
  ready_.push_back(std::make_shared<v1::SubscribeResponse>(std::move(message)));
}

void Replay::Fill(std::chrono::milliseconds patience) {
  if (MonotonicNs() >= deadline_ns_) {
    deadline_ns_ = UINT64_MAX;
    End(v1::END_REASON_DURATION);
  }
  std::unique_lock lock(mutex_);
  if (sieve_.exhausted()) totals_.set_end_reason(v1::END_REASON_COUNT);
  if (sieve_.exhausted() || position_.chunk >= end_chunk_) {
    auto summary = std::make_shared<v1::SubscribeResponse>();
    *summary->mutable_summary() = totals_;
    return ready_.push_back(std::move(summary));
  }
  lock.unlock();
  // The wall clock may be set back while it reads on.
  if (position_.chunk >= live_chunk_) sieve_.SetRange(INT64_MIN, INT64_MAX);
  const History::Reading reading = recorder_->history().Read(position_, patience);
  if (reading.overtaken != 0) {
    v1::SubscribeResponse message;
    *message.mutable_lost()->mutable_time() = event::ToTimestamp(WallNs());
    message.mutable_lost()->set_count(reading.overtaken);
    message.mutable_lost()->set_stage(v1::LOSS_STAGE_QUEUE);
    Pass(std::move(message));
  }
  for (const Message& message : reading.messages) Pass(*message);
  if (reading.end == v1::END_REASON_UNSPECIFIED) return;
  lock.lock();
  totals_.set_end_reason(reading.end);
  end_chunk_ = 0;
}

Message Replay::Next(std::chrono::milliseconds patience) {
  const uint64_t end_ns = MonotonicNs() + patience.count() * kNsPerMs;
  while (ready_.empty() && MonotonicNs() < end_ns) Fill(patience);
  if (ready_.empty()) return nullptr;
  Message message = std::move(ready_.front());
  ready_.pop_front();
  return message;
}

void Replay::End(v1::EndReason reason) {
  const bool at_once = reason == v1::END_REASON_ACCESS_WITHDRAWN;
  if (!at_once) recorder_->CatchUp();
  const uint64_t chunk = at_once ? 0 : recorder_->history().PositionAt(UINT64_MAX).chunk;
  const std::scoped_lock lock(mutex_);
  if (end_chunk_ != UINT64_MAX && !at_once) return;
  end_chunk_ = chunk;
  totals_.set_end_reason(reason);
}

v1::StreamInfo Replay::Describe() const {
  v1::StreamInfo info = info_;
  const std::scoped_lock lock(mutex_);
  *info.mutable_totals() = totals_;
  return info;
}

}  // namespace tracerd::recorders
