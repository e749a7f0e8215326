// The calls of a Client that concern recorders and snapshots.

#include "client/connection.h"
#include "client/from_wire.h"
#include "client/to_wire.h"
#include "tracerd/client/client.h"

namespace tracerd::client {

using internal::CopyTo;
using internal::FromWire;

absl::StatusOr<AddedRecorder> Client::AddRecorder(const RecorderSpec& spec, bool replace) const {
  v1::AddRecorderRequest request;
  *request.mutable_spec() = internal::ToWire(spec);
  request.set_replace(replace);
  ASSIGN_OR_RETURN(const auto response, connection_->Call(request));
  return AddedRecorder{FromWire(response.recorder()), static_cast<Change>(response.change())};
}

absl::StatusOr<std::vector<Recorder>> Client::ListRecorders(
    const std::vector<std::string>& globs) const {
  v1::ListRecordersRequest request;
  CopyTo(globs, request.mutable_globs());
  ASSIGN_OR_RETURN(const auto response, connection_->Call(request));
  return FromWire(response.recorders());
}

absl::StatusOr<std::vector<std::string>> Client::RemoveRecorders(
    const std::vector<std::string>& globs, bool if_exists) const {
  v1::RemoveRecordersRequest request;
  CopyTo(globs, request.mutable_globs());
  request.set_if_exists(if_exists);
  ASSIGN_OR_RETURN(const auto response, connection_->Call(request));
  return FromWire(response.names());
}

absl::StatusOr<Snapshot> Client::CreateSnapshot(const std::string& recorder) const {
  v1::CreateSnapshotRequest request;
  request.set_recorder(recorder);
  ASSIGN_OR_RETURN(const auto response, connection_->Call(request));
  return FromWire(response.snapshot());
}

absl::StatusOr<std::vector<Snapshot>> Client::ListSnapshots(
    const std::vector<std::string>& globs) const {
  v1::ListSnapshotsRequest request;
  CopyTo(globs, request.mutable_globs());
  ASSIGN_OR_RETURN(const auto response, connection_->Call(request));
  return FromWire(response.snapshots());
}

absl::Status Client::FetchSnapshot(
    const std::string& id, const std::function<absl::Status(std::string_view)>& write) const {
  v1::FetchSnapshotRequest request;
  request.set_id(id);
  return connection_->FetchSnapshot(request, write);
}

absl::StatusOr<std::vector<std::string>> Client::RemoveSnapshots(
    const std::vector<std::string>& globs, bool if_exists) const {
  v1::RemoveSnapshotsRequest request;
  CopyTo(globs, request.mutable_globs());
  request.set_if_exists(if_exists);
  ASSIGN_OR_RETURN(const auto response, connection_->Call(request));
  return FromWire(response.ids());
}

}  // namespace tracerd::client
