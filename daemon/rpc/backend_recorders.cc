// The calls about recorders and their snapshots.

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "daemon/rpc/backend.h"
#include "daemon/rpc/quota.h"
#include "lib/base/text.h"

namespace tracerd::rpc {

absl::Status Backend::recording() const {
  if (recorders_ != nullptr) return absl::OkStatus();
  return FailedPrecondition("CANNOT_PERSIST", "a private daemon has no recorders\n  start tracerd");
}

recorders::Archive::Admit Backend::Readable(const Caller& caller) const {
  return [this, caller](const std::string& recorder) {
    return caller.SeesRecorder(recorder, recorders_->OwnerOf(recorder));
  };
}

// What the caller's recorders and metrics hold, but for the one that calls. With no owner, it
// counts everyone's.
Usage Backend::UnattendedUsage(const Caller& caller) const {
  Usage usage;
  const auto add = [&](const auto& one, const std::string& but, uint64_t more_bytes) {
    const auto& spec = one.definition().spec();
    if ((!caller.owner().empty() && one.owner() != caller.owner()) || spec.name() == but) return;
    const v1::SubscribeRequest& request = spec.subscription();
    ++usage.streams;
    usage.queue_bytes +=
        more_bytes + SeriesBytes(request) +
        (request.queue_bytes() != 0 ? request.queue_bytes() : subscriptions::kDefaultQueueBytes);
    usage.budget +=
        request.budget().has_cpu_share() ? request.budget().cpu_share() : budgets().each;
  };
  for (const auto& metric : metrics_->All()) add(*metric, caller.metric, 0);
  if (recorders_ == nullptr) return usage;
  for (const auto& recorder : recorders_->All()) {
    add(*recorder, caller.recorder, recorder->definition().spec().keep_bytes());
  }
  return usage;
}

absl::StatusOr<Backend::Caller> Backend::FitUnattended(access::Permit& permit,
                                                       v1::SubscribeRequest& request,
                                                       uint64_t more_bytes) {
  Caller& caller = permit.caller;
  const Usage streamed = sessions_.UsageOf(caller.owner());
  caller.private_probes = streamed.private_probes;
  RETURN_IF_ERROR(Translate(*request.mutable_scope(), caller));
  RETURN_IF_ERROR(
      Fit(request, permit.quota, streamed + UnattendedUsage(caller), budgets(), more_bytes)
          .status());
  return caller;
}

absl::StatusOr<Backend::Caller> Backend::AuthorizeRecorder(const internal::StoredRecorder& recorder,
                                                           v1::SubscribeRequest& request) {
  const v1::RecorderSpec& spec = recorder.spec();
  if (!recorder.has_identity()) return Caller{.user = recorder.creator(), .recorder = spec.name()};
  v1::AddRecorderRequest addition;
  *addition.mutable_spec() = spec;
  ASSIGN_OR_RETURN(Permits permits,
                   gate_.Permits({recorder.identity(), recorder.creator()}, addition));
  permits[0].caller.recorder = spec.name();
  return FitUnattended(permits[0], request, spec.keep_bytes());
}

absl::StatusOr<v1::AddRecorderResponse> Backend::Call(v1::AddRecorderRequest request,
                                                      const Caller& caller) {
  RETURN_IF_ERROR(recording());
  RETURN_IF_ERROR(Translate(*request.mutable_spec()->mutable_subscription(), caller));
  return recorders_->Add(std::move(request), caller);
}

absl::StatusOr<v1::ListRecordersResponse> Backend::Call(const v1::ListRecordersRequest& request,
                                                        const Caller& caller) {
  RETURN_IF_ERROR(recording());
  return recorders_->List(request, caller);
}

absl::StatusOr<v1::RemoveRecordersResponse> Backend::Call(const v1::RemoveRecordersRequest& request,
                                                          const Caller& caller) {
  RETURN_IF_ERROR(recording());
  return recorders_->Remove(request, caller);
}

absl::StatusOr<v1::CreateSnapshotResponse> Backend::Call(const v1::CreateSnapshotRequest& request,
                                                         const Caller& caller) {
  RETURN_IF_ERROR(recording());
  ASSIGN_OR_RETURN(const auto recorder, recorders_->Find(request.recorder(), caller));
  // A new snapshot can push an old one out of the quota, which a restricted operator may not do.
  if (!caller.sees_all && !caller.Controls(recorder->owner())) {
    return probes::NotOwner("the recorder " + Quoted(request.recorder()), recorder->owner());
  }
  v1::CreateSnapshotResponse response;
  ASSIGN_OR_RETURN(*response.mutable_snapshot(), recorder->SaveSnapshot());
  return response;
}

absl::StatusOr<v1::ListSnapshotsResponse> Backend::Call(const v1::ListSnapshotsRequest& request,
                                                        const Caller& caller) {
  RETURN_IF_ERROR(recording());
  return recorders_->archive().List(request, Readable(caller));
}

absl::StatusOr<v1::RemoveSnapshotsResponse> Backend::Call(const v1::RemoveSnapshotsRequest& request,
                                                          const Caller& caller) {
  RETURN_IF_ERROR(recording());
  return recorders_->archive().Remove(request, [&](const std::string& recorder) {
    return caller.Controls(recorders_->OwnerOf(recorder));
  });
}

absl::Status Backend::Fetch(const v1::FetchSnapshotRequest& request, const access::Peer& peer,
                            const access::Permit& permit,
                            const std::function<bool(const v1::FetchSnapshotResponse&)>& send) {
  constexpr size_t kPartBytes = size_t{1} << 20;
  RETURN_IF_ERROR(recording());
  ASSIGN_OR_RETURN(const UniqueFd file,
                   recorders_->archive().Open(request.id(), Readable(permit.caller)));
  // It holds a thread and a buffer for as long as its client likes, so it counts as a stream.
  const auto place = std::make_shared<Session>(peer, v1::SubscribeRequest());
  RETURN_IF_ERROR(sessions_.Reserve(place, [&](const Usage& holds) -> absl::StatusOr<Usage> {
    if (holds.streams < permit.quota.streams) return Usage{.streams = 1};
    return probes::OverQuota("max_streams", std::to_string(permit.quota.streams));
  }));
  const absl::Cleanup release = [&] { sessions_.Release(place, false); };
  const auto still_readable = [&](const access::Permit& now) {
    return recorders_->archive().Open(request.id(), Readable(now.caller)).ok();
  };
  auto policy = gate_.policy();
  for (v1::FetchSnapshotResponse part;;) {
    if (policy != gate_.policy()) {
      policy = gate_.policy();
      ASSIGN_OR_RETURN(const Permits permits, gate_.Permits(peer, request));
      if (std::ranges::none_of(permits, still_readable)) {
        return probes::Denied("your right to that snapshot was withdrawn");
      }
    }
    std::string& data = *part.mutable_data();
    data.resize(kPartBytes);
    const ssize_t size = read(file.get(), data.data(), data.size());
    if (size < 0) return ErrnoError(errno, "cannot read the snapshot " + Quoted(request.id()));
    if (size == 0) return absl::OkStatus();
    data.resize(size);
    if (!send(part)) return absl::CancelledError("the client has gone");
  }
}

}  // namespace tracerd::rpc
