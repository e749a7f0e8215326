#include "lib/aggregate/windows.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "lib/aggregate/spec.h"
#include "lib/event/timestamp.h"

namespace tracerd::aggregate {
namespace {

constexpr size_t kPartBytes = size_t{1} << 20;

// An event that is older than its interval by more than this is not merely late: the clock was set
// back, or an earlier recording follows a later one.
constexpr int64_t kSetBackNs = 10 * kNsPerSecond;

// A recording can hold any time. Within this range, sums of times do not overflow.
int64_t Bounded(int64_t time_ns) { return std::clamp<int64_t>(time_ns, 0, INT64_MAX / 4 * 3); }

}  // namespace

Windows::Windows(const v1::Aggregation& aggregation, std::optional<int64_t> start_ns)
    : interval_ns_(IntervalNs(aggregation)),
      aggregator_(aggregation, Bounded(start_ns.value_or(0))),
      has_begun_(start_ns.has_value()),
      begin_ns_(Bounded(start_ns.value_or(0))),
      latest_ns_(begin_ns_) {}

void Windows::Begin(int64_t time_ns) {
  if (std::exchange(has_begun_, true)) return;
  begin_ns_ = latest_ns_ = Bounded(time_ns);
  aggregator_.Restart(begin_ns_);
}

int64_t Windows::EndNs() const { return interval_ns_ == 0 ? INT64_MAX : begin_ns_ + interval_ns_; }

bool Windows::IsBeyond(int64_t time_ns) const {
  return interval_ns_ != 0 && (time_ns >= EndNs() || time_ns < begin_ns_ - kSetBackNs);
}

absl::Status Windows::Take(Message message) {
  if (message->has_schema()) return aggregator_.AddSchema(message->schema());
  if (message->has_batch()) {
    ASSIGN_OR_RETURN(cursor_, aggregator_.Open(message->batch()));
    if (!cursor_.at_end()) Begin(cursor_.TimeOf(0));
    batch_ = std::move(message);
    return absl::OkStatus();
  }
  if (message->has_lost()) Begin(event::ToWallNs(message->lost().time()));
  if (message->has_gap()) Begin(event::ToWallNs(message->gap().from()));
  aggregator_.Note(*message);
  if (message->has_summary()) Finish(message->summary());
  ready_.push_back(std::move(message));
  return absl::OkStatus();
}

void Windows::Advance(int64_t time_ns) {
  Begin(time_ns);
  latest_ns_ = std::max(latest_ns_, Bounded(time_ns));
  if (IsBeyond(Bounded(time_ns))) turn_at_ns_ = Bounded(time_ns);
}

Windows::Message Windows::Pop(bool hold) {
  if (turn_at_ns_) Turn(*std::exchange(turn_at_ns_, std::nullopt), hold);
  while (ready_.empty() && !cursor_.at_end()) {
    const int64_t time_ns = cursor_.TimeOf(cursor_.next);
    if (IsBeyond(Bounded(time_ns))) {
      Turn(Bounded(time_ns), hold);
      continue;
    }
    aggregator_.Add(cursor_, time_ns < EndNs() ? EndNs() : INT64_MAX);
    latest_ns_ = std::max(latest_ns_, Bounded(cursor_.TimeOf(cursor_.next - 1)));
  }
  if (ready_.empty()) return nullptr;
  Message message = std::move(ready_.front());
  ready_.pop_front();
  return message;
}

// Goes on to the interval that holds `time_ns`. The empty ones on the way are one result.
void Windows::Turn(int64_t time_ns, bool hold) {
  const v1::Aggregation& aggregation = aggregator_.aggregation();
  const auto close = [&](int64_t to_ns, int64_t next_ns) {
    if (hold) return;
    Emit(aggregator_.Result(to_ns, aggregation.sketches()));
    if (!aggregation.cumulative()) aggregator_.Restart(next_ns);
  };
  const int64_t end_ns = EndNs();
  if (time_ns < end_ns) {
    close(latest_ns_, time_ns);
    begin_ns_ = latest_ns_ = time_ns;
    return;
  }
  begin_ns_ = time_ns - (time_ns - end_ns) % interval_ns_;
  latest_ns_ = std::max(latest_ns_, begin_ns_);
  close(end_ns, end_ns);
  if (begin_ns_ != end_ns && !aggregation.cumulative()) close(begin_ns_, begin_ns_);
}

void Windows::Finish(const v1::Summary& summary) {
  v1::Aggregate result = aggregator_.Result(latest_ns_, aggregator_.aggregation().sketches());
  result.set_last(true);
  // Some causes show only in the summary, such as a recording that is cut short.
  if (!summary.complete() && (!told_of_loss_ || aggregator_.aggregation().cumulative())) {
    result.set_complete(false);
  }
  Emit(std::move(result));
}

void Windows::Emit(v1::Aggregate result) {
  told_of_loss_ |= !result.complete();
  const bool delivers = result.last() || !aggregator_.aggregation().cumulative();
  google::protobuf::RepeatedPtrField<v1::Series> all;
  all.Swap(result.mutable_series());
  std::vector<std::shared_ptr<v1::SubscribeResponse>> parts;
  const auto add_part = [&] {
    v1::Aggregate* part =
        parts.emplace_back(std::make_shared<v1::SubscribeResponse>())->mutable_aggregate();
    *part = result;
    part->set_part(parts.size() - 1);
    return part;
  };
  v1::Aggregate* part = add_part();
  size_t bytes = 0;
  for (v1::Series& series : all) {
    if (bytes >= kPartBytes) {
      part = add_part();
      bytes = 0;
    }
    bytes += series.ByteSizeLong();
    if (delivers) part->set_delivered(part->delivered() + series.count());
    *part->add_series() = std::move(series);
  }
  for (const auto& message : parts) {
    message->mutable_aggregate()->set_part_count(parts.size());
    ready_.push_back(message);
  }
}

}  // namespace tracerd::aggregate
