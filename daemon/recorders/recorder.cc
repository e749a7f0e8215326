#include "daemon/recorders/recorder.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <utility>

#include "daemon/state/times.h"
#include "lib/base/text.h"
#include "lib/recording/header.h"

namespace tracerd::recorders {

absl::StatusOr<subscriptions::Settings> PrepareRecorder(const v1::RecorderSpec& spec,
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

Recorder::Recorder(Stored definition, subscriptions::Hub& hub, Archive& archive,
                   Authorizer authorize)
    : Tap(kNoun, definition, hub),
      definition_(std::move(definition)),
      archive_(archive),
      authorize_(std::move(authorize)),
      history_(spec().has_keep() ? std::optional(state::ReadNs(spec().keep(), "").value_or(0))
                                 : std::nullopt,
               spec().keep_bytes()),
      segments_(spec(), archive, history_) {
  for (const v1::Trigger& trigger : spec().triggers()) {
    if (auto made = Trigger::Create(trigger, spec().keep_bytes()); made.ok()) {
      triggers_.push_back(*std::move(made));
    }
  }
}

absl::StatusOr<probes::Caller> Recorder::Authorize(v1::SubscribeRequest& request) {
  return authorize_(definition_, request);
}

absl::StatusOr<subscriptions::Settings> Recorder::Prepare(const v1::SubscribeRequest& request,
                                                          const probes::Caller& caller,
                                                          bool is_whole) {
  Spec checked = spec();
  if (!is_whole) checked.clear_triggers();  // they may be on what is absent
  return PrepareRecorder(checked, request, caller, hub());
}

void Recorder::Take(const Message& message) {
  for (Trigger& trigger : triggers_) trigger.Observe(*message, history_);
  OnChunk(history_.Add(message));
}

void Recorder::Reach(uint64_t time_ns) {
  SaveCaptures(time_ns);
  OnChunk(history_.CloseIfDue());
}

void Recorder::Seal() { OnChunk(history_.Close()); }

void Recorder::Finish(v1::EndReason reason) {
  SaveCaptures(UINT64_MAX);
  if (saving_.valid()) saving_.get();
  if (absl::Status finished = segments_.Finish(); !finished.ok()) NoteDisk(finished);
  history_.End(reason);
}

void Recorder::OnChunk(const std::shared_ptr<const Chunk>& chunk) {
  if (chunk == nullptr) return;
  for (Trigger& trigger : triggers_) trigger.OnChunk(chunk);
  if (!spec().continuous()) return;
  NoteDisk(segments_.Append(*chunk, [this] { return Header(); }));
  const std::scoped_lock lock(disk_mutex_);
  const uint64_t before = std::exchange(lost_on_disk_, segments_.lost_events());
  hub().ledger().AddLost(lost_on_disk_ - before, v1::LOSS_STAGE_DISK);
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
  const std::scoped_lock lock(disk_mutex_);
  const std::string problem = ToUtf8(MessageOf(status));
  if (!status.ok() && disk_problem_.empty()) {
    spdlog::error("the recorder {}: {}", spec().name(), Printable(problem));
  }
  disk_problem_ = problem;
}

v1::RecordingHeader Recorder::Header() const {
  v1::RecordingHeader header = recording::NewHeader();
  header.set_recorder(spec().name());
  const std::vector<std::string> events = standing().events;
  header.mutable_events()->Assign(events.begin(), events.end());
  return header;
}

absl::StatusOr<v1::Snapshot> Recorder::SaveSnapshot() {
  CatchUp();
  v1::RecordingHeader header = Header();
  header.set_kind(v1::SNAPSHOT_KIND_REQUESTED);
  return archive_.Save(std::move(header), history_.Kept(), history_, spec().quota_bytes());
}

v1::Recorder Recorder::Describe() const {
  const Standing now = standing();
  v1::Recorder recorder;
  *recorder.mutable_spec() = spec();
  recorder.set_state(now.state == State::kRunning ? v1::RECORDER_STATE_RECORDING
                     : now.state == State::kEnded ? v1::RECORDER_STATE_ENDED
                                                  : v1::RECORDER_STATE_WAITING);
  recorder.mutable_events()->Assign(now.events.begin(), now.events.end());
  *recorder.mutable_totals() = now.totals;
  recorder.set_owner(owner());
  recorder.set_creator(definition_.creator());
  history_.Describe(recorder);
  const std::scoped_lock lock(disk_mutex_);
  recorder.set_state_reason(now.reason.empty() ? disk_problem_ : now.reason);
  recorder.set_lost_on_disk(lost_on_disk_);
  return recorder;
}

}  // namespace tracerd::recorders
