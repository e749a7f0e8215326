#include "daemon/recorders/recorder.h"

#include <fmt/format.h>
#include <pthread.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "daemon/recorders/spec.h"
#include "daemon/state/times.h"
#include "lib/base/text.h"
#include "lib/event/timestamp.h"
#include "lib/recording/header.h"

namespace tracerd::recorders {
namespace {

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

absl::StatusOr<subscriptions::Settings> Prepare(const v1::RecorderSpec& spec,
                                                const v1::SubscribeRequest& request,
                                                const probes::Caller& caller,
                                                subscriptions::Hub& hub,
                                                const probes::Probes* coming) {
  ASSIGN_OR_RETURN(auto settings, hub.Prepare(request, caller, coming));
  for (const v1::Trigger& trigger : spec.triggers()) {
    std::vector<subscriptions::Event> tested;
    std::vector<std::string> names;
    for (const subscriptions::Event& event : settings.events) {
      names.push_back(event.name);
      if (trigger.event().empty() || GlobMatch(trigger.event(), event.name))
        tested.push_back(event);
    }
    if (tested.empty()) {
      return NotFound("UNKNOWN_EVENT",
                      fmt::format("a trigger is on {}, which the recorder does not record{}",
                                  Quoted(trigger.event()), DidYouMean(trigger.event(), names)));
    }
    if (Trim(trigger.condition()).empty()) continue;
    ASSIGN_OR_RETURN(const spec::Filter condition, spec::ParseFilter(trigger.condition()));
    RETURN_IF_ERROR(hub.CheckFilter(condition, tested, settings.details));
  }
  return settings;
}

Recorder::Recorder(internal::StoredRecorder definition, subscriptions::Hub& hub, Archive& archive,
                   Authorizer authorize)
    : definition_(std::move(definition)),
      hub_(hub),
      archive_(archive),
      authorize_(std::move(authorize)),
      history_(spec().has_keep() ? std::optional(state::ReadNs(spec().keep(), "").value_or(0))
                                 : std::nullopt,
               spec().keep_bytes()),
      roster_({definition_.event_words().begin(), definition_.event_words().end()},
              definition_.subscribed()),
      segments_(spec(), archive, history_) {
  for (const v1::Trigger& trigger : spec().triggers()) {
    if (auto made = Trigger::Create(trigger, spec().keep_bytes()); made.ok()) {
      triggers_.push_back(*std::move(made));
    }
  }
  event_words_.insert(definition_.event_words().begin(), definition_.event_words().end());
  standing_.set_state(v1::RECORDER_STATE_WAITING);
  standing_.mutable_totals()->set_complete(true);
}

Recorder::~Recorder() { Stop(v1::END_REASON_RECORDER_REMOVED); }

absl::Status Recorder::Subscribe() { return Open(spec().subscription()); }

bool Recorder::Review() {
  v1::SubscribeRequest request = spec().subscription();
  const absl::StatusOr<probes::Caller> caller = authorize_(definition_, request);
  const std::scoped_lock lock(mutex_);
  if (!subscriber_ || (caller.ok() && hub_.IsWithinRights(subscriber_->id(), *caller)))
    return false;
  return hub_.Cancel(subscriber_->id(), v1::END_REASON_ACCESS_WITHDRAWN).ok();
}

absl::Status Recorder::Open(v1::SubscribeRequest request) {
  ASSIGN_OR_RETURN(const probes::Caller caller, authorize_(definition_, request));
  roster_.Narrow(request, caller, hub_);
  v1::RecorderSpec checked = spec();
  if (!roster_.absent().empty()) checked.clear_triggers();  // they may be on what is absent
  ASSIGN_OR_RETURN(auto settings, Prepare(checked, request, caller, hub_));
  roster_.Settle(request, settings);
  const event::Details details = settings.details;
  std::vector<std::string> names;
  for (const subscriptions::Event& event : settings.events) names.push_back(event.name);
  ASSIGN_OR_RETURN(auto subscriber, hub_.Subscribe(request, std::move(settings), caller));
  const std::scoped_lock lock(mutex_);
  subscriber_ = std::move(subscriber);
  event_words_ = roster_.event_words();
  details_ = details;
  if (stopping_) hub_.Cancel(subscriber_->id()).IgnoreError();
  standing_.mutable_events()->Assign(names.begin(), names.end());
  standing_.set_state(v1::RECORDER_STATE_RECORDING);
  standing_.set_state_reason(
      roster_.absent().empty() ? "" : "it waits for " + Join(roster_.absent(), ", "));
  attempted_ = true;
  changed_.notify_all();
  return absl::OkStatus();
}

// Returns false if it never will be open again.
bool Recorder::Reopen() {
  v1::SubscribeRequest request = spec().subscription();
  request.mutable_target()->set_wait(true);
  if (request.target().start_at_exec()) {  // the command has long been running
    request.mutable_target()->set_start_at_exec(false);
    if (!request.budget().has_cpu_share()) request.mutable_budget()->set_unlimited(true);
  }
  for (milliseconds pause = kFirstRetry;; pause = std::min(2 * pause, kLastRetry)) {
    if (!KeepSurvivors(request, definition_.process_identity())) return false;
    const absl::Status status = Open(request);
    if (status.ok()) return true;
    MarkGap(true);
    std::unique_lock lock(mutex_);
    if (const std::string why = ToUtf8(MessageOf(status)); why != standing_.state_reason()) {
      if (!stopping_) spdlog::warn("the recorder {} waits: {}", spec().name(), Printable(why));
      standing_.set_state_reason(why);
    }
    attempted_ = true;
    changed_.notify_all();
    if (changed_.wait_for(lock, pause, [this] { return stopping_; })) return false;
  }
}

void Recorder::Start() {
  thread_ = std::thread([this] { Run(); });
}

void Recorder::AwaitAttempt() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return attempted_; });
}

void Recorder::Stop(v1::EndReason reason) {
  std::unique_lock lock(mutex_);
  if (std::exchange(stopping_, true)) return;
  if (subscriber_ != nullptr) hub_.Cancel(subscriber_->id()).IgnoreError();
  changed_.notify_all();
  lock.unlock();
  if (thread_.joinable()) thread_.join();
  history_.End(reason);
}

void Recorder::OpenGap(const std::string& probe) {
  auto message = std::make_shared<v1::SubscribeResponse>();
  v1::Gap& gap = *message->mutable_gap();
  gap.set_probe(probe);
  *gap.mutable_from() = event::ToTimestamp(WallNs());
  gap.set_reason("recorder_waiting");
  Take(message);
  const std::scoped_lock lock(mutex_);
  standing_.mutable_totals()->set_complete(false);
  if (probe.empty()) return;
  auto& events = *standing_.mutable_events();
  events.erase(std::remove(events.begin(), events.end(), probe), events.end());
  if (standing_.state_reason().empty()) standing_.set_state_reason("it waits for " + probe);
}

// Without a stream there is one gap, which names no probe.
void Recorder::MarkGap(bool open) {
  bool is_open = false;
  for (v1::Gap& gap : history_.OpenGaps()) {
    is_open |= gap.probe().empty();
    if (open && gap.probe().empty()) continue;
    auto message = std::make_shared<v1::SubscribeResponse>();
    *message->mutable_gap() = std::move(gap);
    *message->mutable_gap()->mutable_to() = event::ToTimestamp(WallNs());
    Take(message);
  }
  if (open && !is_open) OpenGap("");
  OnChunk(history_.Close());  // the next stream numbers its schemas anew
}

void Recorder::Run() {
  pthread_setname_np(pthread_self(), "tracerd-record");
  v1::EndReason end = v1::END_REASON_TARGET_EXITED;
  while (subscriber_ != nullptr || Reopen()) {
    MarkGap(false);
    for (const std::string& word : roster_.absent()) OpenGap(word);
    const v1::Summary summary = Pump(*subscriber_);
    std::unique_lock lock(mutex_);
    subscriber_ = nullptr;
    catch_ups_done_ = catch_ups_asked_;
    *standing_.mutable_totals() = Sum(standing_.totals(), summary);
    changed_.notify_all();
    if (!WhyEnded(summary.end_reason()).empty()) end = summary.end_reason();
    if (stopping_ || end == summary.end_reason()) break;
    standing_.set_state(v1::RECORDER_STATE_WAITING);
    lock.unlock();
    MarkGap(true);
  }
  SaveCaptures(UINT64_MAX);
  if (saving_.valid()) saving_.get();
  if (absl::Status finished = segments_.Finish(); !finished.ok()) NoteDisk(finished);
  const std::scoped_lock lock(mutex_);
  attempted_ = true;
  changed_.notify_all();
  if (stopping_) return;
  standing_.set_state(v1::RECORDER_STATE_ENDED);
  standing_.set_state_reason(WhyEnded(end));
  history_.End(end);
}

v1::Summary Recorder::Pump(subscriptions::Subscriber& subscriber) {
  for (uint64_t look_ns = 0;;) {
    const uint64_t start_ns = MonotonicNs();
    if (start_ns >= look_ns) {
      look_ns = start_ns + kLookNs;
      if (roster_.HasNews(hub_)) hub_.Cancel(subscriber.id()).IgnoreError();  // to open it anew
    }
    const Message message = subscriber.Next(kPatience);
    if (message == nullptr) {
      SaveCaptures(start_ns);
    } else if (message->has_summary() || message->has_heartbeat()) {
      OnChunk(history_.Close());
      if (message->has_summary()) return message->summary();
      const std::scoped_lock lock(mutex_);
      ++catch_ups_done_;
      changed_.notify_all();
    } else if (!message->has_ready()) {
      Take(message);
      if (message->notice().code() == "probe_removed") OpenGap(message->notice().probe());
      SaveCaptures(LastTimeOf(message->batch()));
    }
    OnChunk(history_.CloseIfDue());
  }
}

void Recorder::Take(const Message& message) {
  for (Trigger& trigger : triggers_) trigger.Observe(*message, history_);
  OnChunk(history_.Add(message));
}

void Recorder::OnChunk(const std::shared_ptr<const Chunk>& chunk) {
  if (chunk == nullptr) return;
  for (Trigger& trigger : triggers_) trigger.OnChunk(chunk);
  if (!spec().continuous()) return;
  NoteDisk(segments_.Append(*chunk, [this] { return Header(); }));
  const std::scoped_lock lock(mutex_);
  standing_.set_lost_on_disk(segments_.lost_events());
}

void Recorder::SaveCaptures(uint64_t time_ns) {
  for (Trigger& trigger : triggers_) {
    if (!trigger.IsDone(time_ns)) continue;
    OnChunk(history_.Close());
    if (saving_.valid()) saving_.get();
    saving_ = std::async(std::launch::async, [this, capture = trigger.Take()]() mutable {
      v1::RecordingHeader header = Header();
      header.set_kind(v1::SNAPSHOT_KIND_TRIGGERED);
      *header.mutable_firing() = capture.firing;
      const auto saved =
          archive_.Save(header, std::move(capture.chunks), history_, spec().quota_bytes());
      NoteDisk(saved.status());
      if (!saved.ok()) return;
      spdlog::warn("{} fired a trigger; saved the snapshot {}", Quoted(capture.firing.probe()),
                   saved->id());
    });
  }
}

void Recorder::NoteDisk(const absl::Status& status) {
  const std::scoped_lock lock(mutex_);
  const std::string problem = ToUtf8(MessageOf(status));
  if (!status.ok() && disk_problem_.empty()) {
    spdlog::error("the recorder {}: {}", spec().name(), Printable(problem));
  }
  disk_problem_ = problem;
}

v1::RecordingHeader Recorder::Header() const {
  v1::RecordingHeader header = recording::NewHeader();
  header.set_recorder(spec().name());
  const std::scoped_lock lock(mutex_);
  *header.mutable_events() = standing_.events();
  return header;
}

void Recorder::CatchUp() {
  hub_.Flush();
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

absl::StatusOr<v1::Snapshot> Recorder::SaveSnapshot() {
  CatchUp();
  v1::RecordingHeader header = Header();
  header.set_kind(v1::SNAPSHOT_KIND_REQUESTED);
  return archive_.Save(std::move(header), history_.Kept(), history_, spec().quota_bytes());
}

event::Details Recorder::details() const {
  const std::scoped_lock lock(mutex_);
  return details_;
}

internal::StoredRecorder Recorder::ToStored() const {
  internal::StoredRecorder stored = definition_;
  const std::scoped_lock lock(mutex_);
  stored.set_subscribed(true);  // one that is added has to, before it is stored
  stored.mutable_event_words()->Assign(event_words_.begin(), event_words_.end());
  return stored;
}

v1::Recorder Recorder::Describe() const {
  const std::scoped_lock lock(mutex_);
  v1::Recorder recorder = standing_;
  *recorder.mutable_spec() = spec();
  recorder.set_owner(definition_.identity().name());
  recorder.set_creator(definition_.creator());
  if (recorder.state_reason().empty()) recorder.set_state_reason(disk_problem_);
  if (subscriber_) *recorder.mutable_totals() = Sum(recorder.totals(), subscriber_->totals());
  history_.Describe(recorder);
  return recorder;
}

}  // namespace tracerd::recorders
