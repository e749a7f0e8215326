#include "daemon/recorders/tap.h"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "daemon/recorders/spec.h"
#include "daemon/subscriptions/counting_plan.h"
#include "lib/base/bytes.h"
#include "lib/base/text.h"
#include "lib/event/timestamp.h"

namespace tracerd::recorders {
namespace {

using pipeline::Message;
using std::chrono::milliseconds;

constexpr milliseconds kPatience(50);
constexpr uint64_t kLookNs = 500 * kNsPerMs;  // for probes that have come
constexpr milliseconds kFirstRetry(250);
constexpr milliseconds kLastRetry(5000);

v1::Summary Sum(v1::Summary sum, const v1::Summary& more) {
  sum.set_delivered(sum.delivered() + more.delivered());
  sum.set_filtered(sum.filtered() + more.filtered());
  sum.set_undecided(sum.undecided() + more.undecided());
  sum.set_lost(sum.lost() + more.lost());
  sum.set_missed(sum.missed() + more.missed());
  sum.set_late(sum.late() + more.late());
  sum.set_throttled(sum.throttled() + more.throttled());
  sum.set_stacks_dropped(sum.stacks_dropped() + more.stacks_dropped());
  sum.set_stacks_cut(sum.stacks_cut() + more.stacks_cut());
  sum.set_complete(sum.complete() && more.complete());
  return sum;
}

uint64_t LastTimeOf(const v1::Batch& batch) {
  const std::string& times = batch.columns().mono_ns();
  return times.empty() ? 0 : Load<uint64_t>(times.data() + times.size() - sizeof(uint64_t));
}

std::string WhyEnded(v1::EndReason reason) {
  if (reason == v1::END_REASON_COUNT) return "it has recorded its count of events";
  if (reason == v1::END_REASON_DURATION) return "its duration is over";
  return reason == v1::END_REASON_TARGET_EXITED ? "its processes have exited" : "";
}

}  // namespace

bool Tap::Review() {
  v1::SubscribeRequest request = request_;
  const absl::StatusOr<probes::Caller> caller = Authorize(request);
  const std::scoped_lock lock(mutex_);
  if (!subscriber_ || (caller.ok() && hub_.IsWithinRights(subscriber_->id(), *caller)))
    return false;
  return hub_.Cancel(subscriber_->id(), v1::END_REASON_ACCESS_WITHDRAWN).ok();
}

absl::Status Tap::Open(v1::SubscribeRequest request) {
  ASSIGN_OR_RETURN(const probes::Caller caller, Authorize(request));
  roster_.Narrow(request, caller, hub_);
  ASSIGN_OR_RETURN(auto settings, Prepare(request, caller, roster_.absent().empty()));
  roster_.Settle(request, settings);
  const event::Details details = settings.details;
  std::vector<std::string> names;
  for (const subscriptions::Event& event : subscriptions::AllEvents(settings))
    names.push_back(event.name);
  ASSIGN_OR_RETURN(auto subscriber, hub_.Subscribe(request, std::move(settings), caller));
  const std::scoped_lock lock(mutex_);
  subscriber_ = std::move(subscriber);
  if (stopping_) hub_.Cancel(subscriber_->id()).IgnoreError();
  standing_.event_words = roster_.event_words();
  standing_.details = details;
  standing_.events = std::move(names);
  standing_.state = State::kRunning;
  standing_.reason = roster_.absent().empty() ? "" : "it waits for " + Join(roster_.absent(), ", ");
  attempted_ = true;
  changed_.notify_all();
  return absl::OkStatus();
}

// Returns false if it never will be open again.
bool Tap::Reopen() {
  v1::SubscribeRequest request = request_;
  request.mutable_target()->set_wait(true);
  if (request.target().start_at_exec()) {  // the command has long been running
    request.mutable_target()->set_start_at_exec(false);
    if (!request.budget().has_cpu_share()) request.mutable_budget()->set_unlimited(true);
  }
  for (milliseconds pause = kFirstRetry;; pause = std::min(2 * pause, kLastRetry)) {
    if (!KeepSurvivors(request, process_identity_)) return false;
    const absl::Status status = Open(request);
    if (status.ok()) return true;
    MarkGap(true);
    std::unique_lock lock(mutex_);
    if (const std::string why = ToUtf8(MessageOf(status)); why != standing_.reason) {
      if (!stopping_) spdlog::warn("{} waits: {}", title_, Printable(why));
      standing_.reason = why;
    }
    attempted_ = true;
    changed_.notify_all();
    if (changed_.wait_for(lock, pause, [this] { return stopping_.has_value(); })) return false;
  }
}

void Tap::Start() {
  thread_ = std::thread([this] { Run(); });
}

void Tap::AwaitAttempt() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return attempted_; });
}

void Tap::Stop(v1::EndReason reason) {
  std::unique_lock lock(mutex_);
  if (stopping_) return;
  stopping_ = reason;
  if (subscriber_ != nullptr) hub_.Cancel(subscriber_->id()).IgnoreError();
  changed_.notify_all();
  lock.unlock();
  if (thread_.joinable()) thread_.join();
}

void Tap::Pass(const Message& message) {
  if (const v1::Gap& gap = message->gap(); message->has_gap()) {
    open_gaps_[gap.probe()] = gap;
    if (gap.has_to()) open_gaps_.erase(gap.probe());
    if (gap.reason() == gap_reason_) hub_.ledger().AddGap(this, gap);  // which no subscriber has
  }
  Take(message);
}

void Tap::OpenGap(const std::string& probe) {
  auto message = std::make_shared<v1::SubscribeResponse>();
  v1::Gap& gap = *message->mutable_gap();
  gap.set_probe(probe);
  *gap.mutable_from() = event::ToTimestamp(WallNs());
  gap.set_reason(gap_reason_);
  Pass(message);
  const std::scoped_lock lock(mutex_);
  standing_.totals.set_complete(false);
  if (probe.empty()) return;
  std::erase(standing_.events, probe);
  if (standing_.reason.empty()) standing_.reason = "it waits for " + probe;
}

// Without a stream there is one gap, which names no probe.
void Tap::MarkGap(bool open) {
  for (auto& [probe, gap] : std::map(open_gaps_)) {
    if (open && probe.empty()) continue;
    auto message = std::make_shared<v1::SubscribeResponse>();
    *message->mutable_gap() = std::move(gap);
    *message->mutable_gap()->mutable_to() = event::ToTimestamp(WallNs());
    Pass(message);
  }
  if (open && !open_gaps_.contains("")) OpenGap("");
  Seal();  // the next stream numbers its schemas anew
}

void Tap::Run() {
  pthread_setname_np(pthread_self(), "tracerd-tap");
  v1::EndReason end = v1::END_REASON_TARGET_EXITED;
  while (subscriber_ != nullptr || Reopen()) {
    MarkGap(false);
    for (const std::string& word : roster_.absent()) OpenGap(word);
    const v1::Summary summary = Pump(*subscriber_);
    std::unique_lock lock(mutex_);
    subscriber_ = nullptr;
    catch_ups_done_ = catch_ups_asked_;
    standing_.totals = Sum(standing_.totals, summary);
    changed_.notify_all();
    if (!WhyEnded(summary.end_reason()).empty()) end = summary.end_reason();
    if (stopping_ || end == summary.end_reason()) break;
    standing_.state = State::kWaiting;
    lock.unlock();
    MarkGap(true);
  }
  hub_.ledger().CloseGaps(this);
  std::unique_lock lock(mutex_);
  end = stopping_.value_or(end);
  lock.unlock();
  Finish(end);
  lock.lock();
  attempted_ = true;
  changed_.notify_all();
  if (stopping_) return;
  standing_.state = State::kEnded;
  standing_.reason = WhyEnded(end);
}

v1::Summary Tap::Pump(subscriptions::Subscriber& subscriber) {
  for (uint64_t look_ns = 0;;) {
    const uint64_t start_ns = MonotonicNs();
    if (start_ns >= look_ns) {
      look_ns = start_ns + kLookNs;
      if (roster_.HasNews(hub_)) hub_.Cancel(subscriber.id()).IgnoreError();  // to open it anew
    }
    const Message message = subscriber.Next(kPatience);
    if (message == nullptr) {
      Reach(subscriber.queued_bytes() == 0 ? start_ns : 0);  // a batch may wait for its stacks
    } else if (message->has_summary() || message->has_heartbeat()) {
      Seal();
      if (message->has_summary()) return message->summary();
      const std::scoped_lock lock(mutex_);
      ++catch_ups_done_;
      changed_.notify_all();
    } else if (!message->has_ready()) {
      Pass(message);
      if (message->notice().code() == "probe_removed") OpenGap(message->notice().probe());
      Reach(LastTimeOf(message->batch()));
    }
  }
}

void Tap::CatchUp() {
  hub_.Flush();
  AwaitQueue();
}

void Tap::AwaitQueue() {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<subscriptions::Subscriber> subscriber = subscriber_;
  if (subscriber == nullptr) return;
  // A heartbeat, which no feed sends, marks the place in the queue.
  auto mark = std::make_shared<v1::SubscribeResponse>();
  mark->mutable_heartbeat();
  subscriber->Send(mark);
  const uint64_t goal = ++catch_ups_asked_;
  changed_.wait(lock, [&] { return catch_ups_done_ >= goal || subscriber_ != subscriber; });
}

Tap::Standing Tap::standing() const {
  const std::scoped_lock lock(mutex_);
  Standing standing = standing_;
  if (subscriber_) standing.totals = Sum(standing.totals, subscriber_->totals());
  return standing;
}

}  // namespace tracerd::recorders
