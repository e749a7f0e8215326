// Takes each call through the gate to the backend.

#pragma once

#include <string>
#include <vector>

#include "daemon/rpc/backend.h"

namespace tracerd::rpc {

// What a call has added or removed, for the audit log.
std::vector<std::string> NamesIn(const google::protobuf::Message& response);

// Adds to a listing what another of the caller's grants shows. False if it is no such listing.
bool Merge(google::protobuf::Message& listing, const google::protobuf::Message* more);

// Whether another of the caller's grants might do better than the one that gave this error.
bool IsWorthAnotherTry(const absl::Status& status);

template <typename Request, typename Response>
absl::Status Call(Backend& backend, const access::Peer& peer, const Request& request,
                  Response& response) {
  const absl::StatusOr<Backend::Permits> permits = backend.gate().Admit(peer, request);
  absl::Status status = permits.status();
  for (size_t i = 0; permits.ok() && i < permits->size(); ++i) {
    absl::StatusOr<Response> result = backend.Call(request, (*permits)[i].caller);
    if (i > 0 && status.ok()) {
      if (result.ok()) Merge(response, &*result);
    } else if (i == 0 || !IsWorthAnotherTry(result.status())) {
      status = result.status();
      if (result.ok()) response = *std::move(result);
    }
    if (status.ok() ? !Merge(response, nullptr) : !IsWorthAnotherTry(status)) break;
  }
  backend.gate().Record(peer, request, status, NamesIn(response));
  return status;
}

absl::Status Subscribe(Backend& backend, const access::Peer& peer,
                       const v1::SubscribeRequest& request, const Link& link);

absl::Status Fetch(Backend& backend, const access::Peer& peer,
                   const v1::FetchSnapshotRequest& request,
                   const std::function<bool(const v1::FetchSnapshotResponse&)>& send);

}  // namespace tracerd::rpc
