#include "daemon/recorders/recorders.h"

namespace tracerd::recorders {
namespace {

constexpr char kRecordersFile[] = "recorders.json";

}  // namespace

v1::Recorder Recorders::Describe(const Entry& entry) {
  v1::Recorder recorder = entry.item->Describe();
  recorder.set_declared_in(ToUtf8(entry.declared_in));
  recorder.set_lifetime(entry.lifetime);
  return recorder;
}

std::shared_ptr<Recorder> Recorders::Make(Stored definition) {
  return std::make_shared<Recorder>(std::move(definition), hub_, archive_, authorize_);
}

bool Recorders::Sees(const probes::Caller& caller, const Recorder& recorder) const {
  return caller.SeesRecorder(recorder.definition().spec().name(), recorder.owner());
}

absl::Status Recorders::Rehearse(const Spec& spec, const probes::Probes& coming) {
  const probes::Caller caller{.user = kConfiguration, .recorder = spec.name()};
  return PrepareRecorder(spec, spec.subscription(), caller, hub_, &coming).status();
}

absl::Status Recorders::Write(const std::vector<Stored>& definitions) const {
  internal::RecordersFile file;
  file.mutable_recorders()->Assign(definitions.begin(), definitions.end());
  return state_.Save(kRecordersFile, file);
}

// The snapshots of an earlier recorder would come to whoever took its name.
bool Recorders::MayTake(const std::string& name, const probes::Caller& caller) {
  v1::ListSnapshotsRequest earlier;
  earlier.add_globs(name);
  return caller.Controls(archive_.OwnerOf(name)) || archive_.List(earlier).snapshots().empty();
}

absl::Status Recorders::SetOwner(const std::string& name, const std::string& owner) {
  return archive_.SetOwner(name, owner);
}

absl::Status Recorders::Restore() {
  internal::RecordersFile file;
  RETURN_IF_ERROR(state_.Load(kRecordersFile, file));
  for (Stored& stored : *file.mutable_recorders()) {
    if (const absl::Status status = Normalize(*stored.mutable_spec()); !status.ok()) {
      return WithContext(status, state_.path() + "/" + kRecordersFile);
    }
  }
  Collection::Restore(file.recorders());
  return absl::OkStatus();
}

absl::StatusOr<v1::AddRecorderResponse> Recorders::Add(v1::AddRecorderRequest request,
                                                       const probes::Caller& caller) {
  RETURN_IF_ERROR(Normalize(*request.mutable_spec()));
  ASSIGN_OR_RETURN(const auto added, Collection::Add(request.spec(), request.replace(),
                                                     v1::LIFETIME_PERSISTENT, caller));
  v1::AddRecorderResponse response;
  *response.mutable_recorder() = Describe(added.first);
  response.set_change(added.second);
  return response;
}

v1::ListRecordersResponse Recorders::List(const v1::ListRecordersRequest& request,
                                          const probes::Caller& caller) const {
  v1::ListRecordersResponse response;
  for (const Entry& entry : Match(request.globs(), caller)) {
    *response.add_recorders() = Describe(entry);
  }
  return response;
}

absl::StatusOr<v1::RemoveRecordersResponse> Recorders::Remove(
    const v1::RemoveRecordersRequest& request, const probes::Caller& caller) {
  v1::RemoveRecordersResponse response;
  ASSIGN_OR_RETURN(*response.mutable_names(),
                   Collection::Remove(request.globs(), request.if_exists(), caller));
  return response;
}

absl::StatusOr<std::shared_ptr<Replay>> Recorders::OpenReplay(const v1::SubscribeRequest& request,
                                                              const subscriptions::Caller& caller) {
  ASSIGN_OR_RETURN(auto recorder, Find(request.recorder(), caller));
  v1::StreamInfo info = subscriptions::MakeInfo(hub_.NewId(), request, caller);
  info.set_recorder(request.recorder());
  return Replay::Open(request, std::move(recorder), std::move(info));
}

std::string Recorders::OwnerOf(const std::string& name) const {
  const Entries entries = Current();
  const auto found = entries.find(name);
  return found == entries.end() ? archive_.OwnerOf(name) : found->second.item->owner();
}

}  // namespace tracerd::recorders
