// The calls about recorders and their snapshots.

#include "daemon/rpc/backend.h"
#include "lib/base/text.h"

namespace tracerd::rpc {

absl::Status Backend::recording() const {
  if (recorders_ != nullptr) return absl::OkStatus();
  return FailedPrecondition("CANNOT_PERSIST", "a private daemon has no recorders\n  start tracerd");
}

absl::StatusOr<v1::AddRecorderResponse> Backend::Call(v1::AddRecorderRequest request,
                                                      const Caller& caller) {
  RETURN_IF_ERROR(recording());
  v1::SubscribeRequest& subscription = *request.mutable_spec()->mutable_subscription();
  RETURN_IF_ERROR(Translate(*subscription.mutable_scope()->mutable_pids(), caller));
  RETURN_IF_ERROR(Translate(*subscription.mutable_target()->mutable_pids(), caller));
  RETURN_IF_ERROR(Translate(*subscription.mutable_target()->mutable_tids(), caller));
  return recorders_->Add(std::move(request), caller.user);
}

absl::StatusOr<v1::ListRecordersResponse> Backend::Call(const v1::ListRecordersRequest& request,
                                                        const Caller& /*caller*/) {
  RETURN_IF_ERROR(recording());
  return recorders_->List(request);
}

absl::StatusOr<v1::RemoveRecordersResponse> Backend::Call(const v1::RemoveRecordersRequest& request,
                                                          const Caller& /*caller*/) {
  RETURN_IF_ERROR(recording());
  return recorders_->Remove(request);
}

absl::StatusOr<v1::CreateSnapshotResponse> Backend::Call(const v1::CreateSnapshotRequest& request,
                                                         const Caller& /*caller*/) {
  RETURN_IF_ERROR(recording());
  ASSIGN_OR_RETURN(const auto recorder, recorders_->Find(request.recorder()));
  v1::CreateSnapshotResponse response;
  ASSIGN_OR_RETURN(*response.mutable_snapshot(), recorder->SaveSnapshot());
  return response;
}

absl::StatusOr<v1::ListSnapshotsResponse> Backend::Call(const v1::ListSnapshotsRequest& request,
                                                        const Caller& /*caller*/) {
  RETURN_IF_ERROR(recording());
  return recorders_->archive().List(request);
}

absl::StatusOr<v1::RemoveSnapshotsResponse> Backend::Call(const v1::RemoveSnapshotsRequest& request,
                                                          const Caller& /*caller*/) {
  RETURN_IF_ERROR(recording());
  return recorders_->archive().Remove(request);
}

absl::Status Backend::Fetch(const v1::FetchSnapshotRequest& request,
                            const std::function<bool(const v1::FetchSnapshotResponse&)>& send) {
  constexpr size_t kPartBytes = size_t{1} << 20;
  RETURN_IF_ERROR(recording());
  ASSIGN_OR_RETURN(const UniqueFd file, recorders_->archive().Open(request.id()));
  for (v1::FetchSnapshotResponse part;;) {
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
