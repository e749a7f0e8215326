#include "daemon/recorders/recorders.h"

#include <fmt/format.h>
#include <google/protobuf/util/message_differencer.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "daemon/recorders/spec.h"
#include "lib/base/text.h"

namespace tracerd::recorders {
namespace {

constexpr char kRecordersFile[] = "recorders.json";
constexpr char kConfiguration[] = "configuration";

bool HasSpec(const Recorder& recorder, const v1::RecorderSpec& spec) {
  return google::protobuf::util::MessageDifferencer::Equivalent(recorder.definition().spec(), spec);
}

absl::Status IsDeclared(const std::string& name, const std::string& origin) {
  return FailedPrecondition(
      "DECLARED", fmt::format("the recorder {} is declared in {}\n  change it there, and reload",
                              Quoted(name), Printable(origin)));
}

}  // namespace

v1::Recorder Recorders::Describe(const Entry& entry) {
  v1::Recorder recorder = entry.recorder->Describe();
  recorder.set_declared_in(ToUtf8(entry.declared_in));
  recorder.set_lifetime(entry.declared_in.empty() ? v1::LIFETIME_PERSISTENT
                                                  : v1::LIFETIME_CONFIGURED);
  return recorder;
}

Recorders::Entries Recorders::Current() const {
  const std::scoped_lock lock(mutex_);
  return entries_;
}

absl::Status Recorders::Save(const Entries& entries) const {
  internal::RecordersFile file;
  for (const auto& [name, entry] : entries) {
    if (entry.declared_in.empty()) *file.add_recorders() = entry.recorder->ToStored();
  }
  return state_.Save(kRecordersFile, file);
}

// Stops those that are no longer among them.
void Recorders::Install(Entries entries, v1::EndReason reason) {
  std::unique_lock lock(mutex_);
  const Entries before = std::exchange(entries_, entries);
  lock.unlock();
  for (const auto& [name, entry] : before) {
    if (entries[name].recorder != entry.recorder) entry.recorder->Stop(reason);
  }
}

absl::Status Recorders::Restore() {
  internal::RecordersFile file;
  RETURN_IF_ERROR(state_.Load(kRecordersFile, file));
  const std::scoped_lock one_edit(edit_mutex_);
  Entries entries = Current();
  for (internal::StoredRecorder& stored : *file.mutable_recorders()) {
    if (const absl::Status status = Normalize(*stored.mutable_spec()); !status.ok()) {
      return WithContext(status, state_.path() + "/" + kRecordersFile);
    }
    Entry& entry = entries[stored.spec().name()];
    entry.recorder = std::make_shared<Recorder>(stored, hub_, archive_, authorize_);
  }
  for (const auto& [name, entry] : entries) entry.recorder->Start();
  Install(std::move(entries));
  return absl::OkStatus();
}

absl::StatusOr<v1::AddRecorderResponse> Recorders::Add(v1::AddRecorderRequest request,
                                                       const probes::Caller& caller) {
  RETURN_IF_ERROR(Normalize(*request.mutable_spec()));
  const std::string& name = request.spec().name();
  internal::StoredRecorder definition;
  *definition.mutable_spec() = request.spec();
  definition.set_creator(ToUtf8(caller.user));
  *definition.mutable_identity() = caller.identity;
  definition.set_process_identity(IdentifyProcesses(request.spec().subscription()));

  const std::scoped_lock one_edit(edit_mutex_);
  if (stopping_) return Error(absl::StatusCode::kUnavailable, "STOPPING", "the daemon is stopping");
  Entries entries = Current();
  Entry& entry = entries[name];
  // The snapshots of an earlier recorder would come to whoever took its name.
  v1::ListSnapshotsRequest earlier;
  earlier.add_globs(name);
  if (entry.recorder ? !caller.SeesRecorder(name, entry.recorder->owner())
                     : !caller.Controls(archive_.OwnerOf(name)) &&
                           !archive_.List(earlier).snapshots().empty()) {
    return Error(absl::StatusCode::kAlreadyExists, "NAME_TAKEN",
                 "the name " + Quoted(name) + " is taken\n  choose another");
  }
  v1::AddRecorderResponse response;
  response.set_change(entry.recorder ? v1::CHANGE_REPLACED : v1::CHANGE_ADDED);
  if (entry.recorder && HasSpec(*entry.recorder, request.spec()) &&
      !(request.replace() && Describe(entry).state() == v1::RECORDER_STATE_ENDED)) {
    response.set_change(v1::CHANGE_UNCHANGED);
    *response.mutable_recorder() = Describe(entry);
    return response;
  }
  if (!entry.declared_in.empty()) return IsDeclared(name, entry.declared_in);
  if (entry.recorder && !request.replace()) {
    return Error(absl::StatusCode::kAlreadyExists, "NAME_TAKEN",
                 "a different recorder is named " + Quoted(name) +
                     "\n  use --replace, which drops its history, or choose another name");
  }
  if (entry.recorder && !caller.Controls(entry.recorder->owner())) {
    return probes::NotOwner("the recorder " + Quoted(name), entry.recorder->owner());
  }
  if (entries.size() > kMaxRecorders) {
    return LimitExceeded(fmt::format("the limit of {} recorders is reached", kMaxRecorders));
  }
  entry.recorder = std::make_shared<Recorder>(std::move(definition), hub_, archive_, authorize_);
  RETURN_IF_ERROR(entry.recorder->Subscribe());
  RETURN_IF_ERROR(archive_.SetOwner(name, caller.admin() ? "" : caller.owner()));
  RETURN_IF_ERROR(Save(entries));
  entry.recorder->Start();
  *response.mutable_recorder() = Describe(entry);
  spdlog::info("{} set the recorder {}", Printable(caller.user), name);
  Install(std::move(entries));
  return response;
}

v1::ListRecordersResponse Recorders::List(const v1::ListRecordersRequest& request,
                                          const probes::Caller& caller) const {
  v1::ListRecordersResponse response;
  for (const auto& named : Current()) {
    const auto matches = [&](const std::string& glob) { return GlobMatch(glob, named.first); };
    if (!request.globs().empty() && std::ranges::none_of(request.globs(), matches)) continue;
    if (!caller.SeesRecorder(named.first, named.second.recorder->owner())) continue;
    *response.add_recorders() = Describe(named.second);
  }
  return response;
}

absl::StatusOr<std::shared_ptr<Recorder>> Recorders::Find(const std::string& name,
                                                          const probes::Caller& caller) const {
  std::vector<std::string> names;
  for (const auto& [known, entry] : Current()) {
    if (!caller.SeesRecorder(known, entry.recorder->owner())) continue;
    if (known == name) return entry.recorder;
    names.push_back(known);
  }
  if (!caller.sees_all) return probes::Denied("no recorder that you may read is " + Quoted(name));
  return NotFound("UNKNOWN_RECORDER",
                  fmt::format("no recorder {} {}{}", IsGlob(name) ? "matches" : "is named",
                              Quoted(name), DidYouMean(name, names)));
}

absl::StatusOr<v1::RemoveRecordersResponse> Recorders::Remove(
    const v1::RemoveRecordersRequest& request, const probes::Caller& caller) {
  if (request.globs().empty()) {
    return InvalidArgument("BAD_REQUEST", "no recorder was named\n  '*' removes all of them");
  }
  const std::scoped_lock one_edit(edit_mutex_);
  const Entries before = Current();
  Entries after = before;
  v1::RemoveRecordersResponse response;
  for (const std::string& glob : request.globs()) {
    absl::Status verdict = request.if_exists() ? absl::OkStatus() : Find(glob, caller).status();
    bool removed = false;
    for (const auto& [name, entry] : before) {
      const std::string& owner = entry.recorder->owner();
      if (!GlobMatch(glob, name) || !caller.SeesRecorder(name, owner)) continue;
      if (!entry.declared_in.empty() || !caller.Controls(owner)) {
        if (IsGlob(glob) && request.if_exists()) continue;
        verdict = entry.declared_in.empty()
                      ? probes::NotOwner("the recorder " + Quoted(name), owner)
                      : IsDeclared(name, entry.declared_in);
        continue;
      }
      removed = true;
      if (after.erase(name) != 0) {
        response.add_names(name);
      }
    }
    if (!removed) RETURN_IF_ERROR(verdict);
  }
  if (response.names().empty()) return response;
  RETURN_IF_ERROR(Save(after));
  Install(std::move(after));
  for (const std::string& name : response.names()) spdlog::info("removed the recorder {}", name);
  return response;
}

absl::Status Recorders::Check(const std::vector<Declaration>& declarations,
                              const probes::Probes& coming) {
  Entries entries = Current();
  for (const auto& [spec, origin] : declarations) {
    const Entry& entry = entries[spec.name()];
    const bool unchanged = entry.recorder && HasSpec(*entry.recorder, spec);
    // One that stays as it is fails a reload only if it loses a probe by that.
    if (unchanged && entry.recorder->Describe().state() != v1::RECORDER_STATE_RECORDING) continue;
    const absl::Status status =
        Prepare(spec, spec.subscription(), {.user = kConfiguration, .recorder = spec.name()}, hub_,
                &coming)
            .status();
    const std::string reason = ReasonOf(status);
    if (status.ok() || reason == "FILE_NOT_FOUND" || reason == "MODULE_NOT_LOADED") continue;
    if (!unchanged || reason == "UNKNOWN_EVENT") return WithContext(status, Printable(origin));
  }
  if (entries.size() <= kMaxRecorders) return absl::OkStatus();
  return LimitExceeded(fmt::format("that passes the limit of {} recorders", kMaxRecorders));
}

void Recorders::Declare(const std::vector<Declaration>& declarations, v1::ReloadResponse& report) {
  const std::scoped_lock one_edit(edit_mutex_);
  if (stopping_) return;
  Entries entries = Current();
  bool takes_over = false;
  std::erase_if(entries, [&](const auto& named) {
    const auto has_name = [&](const Declaration& one) { return one.spec.name() == named.first; };
    const bool declared = std::ranges::any_of(declarations, has_name);
    takes_over |= declared && named.second.declared_in.empty();
    if (declared || named.second.declared_in.empty()) return false;
    report.add_removed("recorder " + named.first);
    return true;
  });
  for (const auto& [spec, origin] : declarations) {
    Entry& entry = entries[spec.name()];
    entry.declared_in = origin;
    archive_.SetOwner(spec.name(), "").IgnoreError();
    if (entry.recorder && HasSpec(*entry.recorder, spec)) continue;
    *(entry.recorder ? report.add_changed() : report.add_added()) = "recorder " + spec.name();
    internal::StoredRecorder definition;
    *definition.mutable_spec() = spec;
    definition.set_creator(kConfiguration);
    entry.recorder = std::make_shared<Recorder>(std::move(definition), hub_, archive_, authorize_);
    entry.recorder->Start();
  }
  for (const auto& [name, entry] : entries) {
    entry.recorder->AwaitAttempt();
    const v1::Recorder recorder = entry.recorder->Describe();
    if (recorder.state() != v1::RECORDER_STATE_WAITING) continue;
    report.add_notes(
        fmt::format("the recorder {} waits: {}", Quoted(name), recorder.state_reason()));
  }
  if (const absl::Status saved = takes_over ? Save(entries) : absl::OkStatus(); !saved.ok()) {
    report.add_notes(ToUtf8(MessageOf(saved)));
  }
  Install(std::move(entries));
}

absl::StatusOr<std::shared_ptr<Replay>> Recorders::OpenReplay(const v1::SubscribeRequest& request,
                                                              const subscriptions::Caller& caller) {
  ASSIGN_OR_RETURN(auto recorder, Find(request.recorder(), caller));
  v1::StreamInfo info = subscriptions::MakeInfo(hub_.NewId(), request, caller);
  info.set_recorder(request.recorder());
  return Replay::Open(request, std::move(recorder), std::move(info));
}

std::vector<std::shared_ptr<Recorder>> Recorders::All() const {
  std::vector<std::shared_ptr<Recorder>> all;
  for (const auto& [name, entry] : Current()) all.push_back(entry.recorder);
  return all;
}

std::string Recorders::OwnerOf(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(name);
  return found == entries_.end() ? archive_.OwnerOf(name) : found->second.recorder->owner();
}

void Recorders::Shutdown() {
  const std::scoped_lock one_edit(edit_mutex_);
  stopping_ = true;
  Install({}, v1::END_REASON_SHUTDOWN);
}

}  // namespace tracerd::recorders
