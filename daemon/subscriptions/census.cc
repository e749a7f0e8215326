#include "daemon/subscriptions/census.h"

#include <algorithm>
#include <utility>

#include "daemon/kernel/cpus.h"
#include "daemon/subscriptions/reporter.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/event/timestamp.h"

namespace tracerd::subscriptions {
namespace {

// Reading holds the control lock and interrupts other CPUs, so it gets at most one part in this
// many of the time.
constexpr uint64_t kLeastPause = 10;

std::map<std::string, uint32_t> StreamedIndexes(const Settings& settings) {
  std::map<std::string, uint32_t> indexes;
  for (const Event& event : settings.events) indexes[event.name] = 0;
  const std::vector<Event>& all = settings.counting->events;
  for (uint32_t index = 0; index < all.size(); ++index) {
    const auto found = indexes.find(all[index].name);
    if (found != indexes.end() && all[index].group == 0) found->second = index;
  }
  return indexes;
}

std::vector<uint32_t> CpusOfRows(const Settings& settings) {
  if (!settings.counting->per_cpu) return {};
  return settings.target.cpus.empty() ? kernel::OnlineCpus() : settings.target.cpus;
}

pipeline::Message Share(v1::SubscribeResponse message) {
  return std::make_shared<const v1::SubscribeResponse>(std::move(message));
}

void Fill(const counters::Reading& reading, std::optional<uint64_t> value, v1::Reading& wire) {
  if (value) wire.set_value(*value);
  wire.set_raw(reading.raw);
  wire.set_enabled_ns(reading.enabled_ns);
  wire.set_running_ns(reading.running_ns);
}

v1::Count& AddRow(const Event& event, v1::Counts& counts) {
  v1::Count& count = *counts.add_counts();
  count.set_event(ToUtf8(event.name));
  count.set_group(event.group);
  count.set_scale(event.counter ? event.counter->scale : 1);
  if (event.counter) count.set_unit(ToUtf8(event.counter->unit));
  return count;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Census>> Census::Open(const Settings& settings,
                                                     const capture::Target& target,
                                                     std::shared_ptr<Subscriber> subscriber,
                                                     SourcePool& pool) {
  if (settings.counting == nullptr) return nullptr;
  capture::Target matched = settings.target;
  matched.cgroups = target.cgroups;
  auto census = std::make_shared<Census>(settings, matched, std::move(subscriber), pool);
  const CountingPlan& plan = *settings.counting;
  if (!plan.in_kernel.empty()) {
    ASSIGN_OR_RETURN(census->set_,
                     counters::CounterSet::Open(plan.in_kernel, matched, plan.per_cpu));
  }
  return census;
}

Census::Census(const Settings& settings, capture::Target target,
               std::shared_ptr<Subscriber> subscriber, SourcePool& pool)
    : plan_(settings.counting),
      target_(std::move(target)),
      subscriber_(std::move(subscriber)),
      pool_(pool),
      queue_bytes_(settings.queue_bytes),
      hits_(*subscriber_, StreamedIndexes(settings), CpusOfRows(settings),
            !settings.filter && target_.uids.empty()),
      generation_(pool.GenerationOf(target_)) {}

Census::~Census() { pool_.kernel().reaper.Release(std::move(set_)); }

void Census::Start() {
  start_ns_ = sent_ns_ = MonotonicNs();
  checked_wall_ns_ = WallNs();
  if (plan_->interval_ns != 0) due_ns_ = start_ns_ + plan_->interval_ns;
  if (set_ == nullptr) return;
  set_->Start();
  if (!target_.uids.empty()) {
    subscriber_->Send(Share(MakeNotice(
        "present_processes", "",
        "the kernel cannot count by user, so this counts the threads that the users have now, and "
        "what those start")));
  }
  if (set_->may_miss()) {
    subscriber_->Send(Share(MakeNotice(
        "may_miss", "", "threads were born while the counters were opened, and may be left out")));
  }
}

void Census::SendGaps(std::string_view reason, bool closed) {
  for (const counters::Wanted& one : plan_->in_kernel) {
    v1::SubscribeResponse message;
    v1::Gap& gap = *message.mutable_gap();
    gap.set_probe(ToUtf8(one.counter.name));
    *gap.mutable_from() = event::ToTimestamp(checked_wall_ns_);
    if (closed) *gap.mutable_to() = event::ToTimestamp(WallNs());
    gap.set_reason(std::string(reason));
    subscriber_->Send(Share(std::move(message)));
  }
}

// Until new counters can be opened, the old ones go on, and the gap stays open.
void Census::Rearm(std::string_view reason) {
  const bool first = gap_reason_.empty();
  if (first) SendGaps(gap_reason_ = reason, false);
  auto fresh = counters::CounterSet::Open(plan_->in_kernel, target_, plan_->per_cpu);
  if (!fresh.ok()) {
    if (first) subscriber_->Send(Share(MakeNotice("not_armed", "", MessageOf(fresh.status()))));
    retry_ns_ = MonotonicNs() + kNsPerSecond;
    return;
  }
  set_->Stop();
  (*fresh)->Start();
  set_->AddTo(earlier_);
  pool_.kernel().reaper.Release(std::exchange(set_, *std::move(fresh)));
  SendGaps(std::exchange(gap_reason_, ""), true);
  retry_ns_ = UINT64_MAX;
}

uint64_t Census::Tick(const capture::Target& target) {
  const bool new_cgroup = !std::ranges::includes(target_.cgroups, target.cgroups);
  target_.cgroups = target.cgroups;
  const uint64_t before = std::exchange(generation_, pool_.GenerationOf(target_));
  // A user's counters are on threads, and wait for their CPU to come back.
  const bool new_cpu = before != generation_ && target_.uids.empty();
  if (set_ != nullptr && (new_cgroup || new_cpu || MonotonicNs() >= retry_ns_)) {
    Rearm(new_cgroup ? "cgroup_created" : "cpu_online");
  }
  if (gap_reason_.empty()) checked_wall_ns_ = WallNs();

  const uint64_t now_ns = MonotonicNs();
  if (now_ns < due_ns_) return due_ns_;
  // A subscriber that is behind gets a longer interval instead.
  if (subscriber_->queued_bytes() < queue_bytes_ / 2) {
    const pipeline::Message message = Read(false);
    subscriber_->SendCounts(message, message->ByteSizeLong());
  }
  const uint64_t earliest_ns = now_ns + kLeastPause * (MonotonicNs() - now_ns);
  due_ns_ += ((earliest_ns - due_ns_) / plan_->interval_ns + 1) * plan_->interval_ns;
  return due_ns_;
}

void Census::Finish() {
  if (set_ != nullptr) set_->Stop();
  subscriber_->Send(Read(true));
}

void Census::AddCount(const counters::Row& row, const counters::Reading& now, v1::Counts& counts) {
  const Event& event = plan_->events[row.first];
  v1::Count& count = AddRow(event, counts);
  if (row.second) count.set_cpu(*row.second);
  // Hits during a gap cannot be guessed from the others, as those of a shared counter can.
  const auto estimate = [&](const counters::Reading& reading) -> std::optional<uint64_t> {
    const bool scales = event.counter != nullptr || event.group != 0;
    return scales || reading.raw == 0 ? reading.Estimate() : reading.raw;
  };
  Sent& sent = sent_[row];
  const counters::Reading fresh = now.Since(std::exchange(sent.reading, now));
  Fill(fresh, estimate(fresh), *count.mutable_interval());
  std::optional<uint64_t> total = estimate(now);
  if (total) total = sent.value = std::max(*total, sent.value);
  Fill(now, total, *count.mutable_total());
}

pipeline::Message Census::Read(bool last) {
  const uint64_t now_ns = MonotonicNs();
  counters::Readings readings = earlier_;
  if (set_ != nullptr) set_->AddTo(readings);
  hits_.AddTo(readings, now_ns - start_ns_);

  v1::SubscribeResponse message;
  v1::Counts& counts = *message.mutable_counts();
  *counts.mutable_time() = event::ToTimestamp(WallNs());
  counts.set_elapsed_ns(now_ns - start_ns_);
  counts.set_interval_ns(now_ns - std::exchange(sent_ns_, now_ns));
  counts.set_last(last);
  auto row = readings.begin();
  for (uint32_t index = 0; index < plan_->events.size(); ++index) {
    const Event& event = plan_->events[index];
    if (event.counter != nullptr && !event.counter->not_supported.empty()) {
      AddRow(event, counts).set_not_supported(event.counter->not_supported);
    } else if (row == readings.end() || row->first.first != index) {
      AddCount({index, std::nullopt}, {}, counts);  // the target has nobody yet
    }
    for (; row != readings.end() && row->first.first == index; ++row) {
      AddCount(row->first, row->second, counts);
    }
  }
  return Share(std::move(message));
}

}  // namespace tracerd::subscriptions
