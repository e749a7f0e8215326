#include "daemon/rpc/front.h"

#include <set>

namespace tracerd::rpc {
namespace {

using google::protobuf::DynamicCastToGenerated;
using google::protobuf::Message;

template <typename Listing, typename Items, typename Key>
bool MergeAs(Message& listing, const Message* more, Items items, Key key) {
  Listing* into = DynamicCastToGenerated<Listing>(&listing);
  if (into == nullptr || more == nullptr) return into != nullptr;
  std::set<std::string> known;
  for (const auto& item : *std::invoke(items, *into)) known.insert(std::invoke(key, item));
  Listing other = *DynamicCastToGenerated<Listing>(more);
  for (auto& item : *std::invoke(items, other)) {
    if (!known.contains(std::invoke(key, item))) std::invoke(items, *into)->Add(std::move(item));
  }
  return true;
}

absl::Status Resume(Backend& backend, const access::Peer& peer, const v1::SubscribeRequest& request,
                    const Link& link) {
  // The stream has been within its owner's rights all along, so any role will do here.
  const std::optional<Cursor> cursor = Cursor::Parse(request.resume_after());
  absl::StatusOr<Sessions::Pointer> session = InvalidArgument("BAD_CURSOR", "that is no cursor");
  if (const auto permits = backend.gate().Admit(peer, v1::ListStreamsRequest()); !permits.ok()) {
    session = permits.status();
  } else if (cursor) {
    session = backend.FindSession(*cursor, peer.identity.name());
  }
  backend.gate().Record(peer, request, session.status());
  return session.ok() ? backend.Serve(*session, link, cursor) : session.status();
}

}  // namespace

std::vector<std::string> NamesIn(const Message& response) {
  std::vector<std::string> names;
  if (const auto* added = DynamicCastToGenerated<v1::AddProbesResponse>(&response)) {
    for (const v1::AddedProbe& one : added->probes()) names.push_back(one.probe().name());
  } else if (const auto* probes = DynamicCastToGenerated<v1::RemoveProbesResponse>(&response)) {
    names.assign(probes->names().begin(), probes->names().end());
  } else if (const auto* gone = DynamicCastToGenerated<v1::RemoveRecordersResponse>(&response)) {
    names.assign(gone->names().begin(), gone->names().end());
  } else if (const auto* metrics = DynamicCastToGenerated<v1::RemoveMetricsResponse>(&response)) {
    names.assign(metrics->names().begin(), metrics->names().end());
  } else if (const auto* files = DynamicCastToGenerated<v1::RemoveSnapshotsResponse>(&response)) {
    names.assign(files->ids().begin(), files->ids().end());
  }
  return names;
}

bool Merge(Message& listing, const Message* more) {
  return MergeAs<v1::ListProbesResponse>(
             listing, more, [](auto& all) { return all.mutable_probes(); }, &v1::Probe::name) ||
         MergeAs<v1::ListEventsResponse>(
             listing, more, [](auto& all) { return all.mutable_events(); }, &v1::EventInfo::name) ||
         MergeAs<v1::ListSnapshotsResponse>(
             listing, more, [](auto& all) { return all.mutable_snapshots(); }, &v1::Snapshot::id) ||
         MergeAs<v1::ListRecordersResponse>(
             listing, more, [](auto& all) { return all.mutable_recorders(); },
             [](const v1::Recorder& one) { return one.spec().name(); });
}

bool IsWorthAnotherTry(const absl::Status& status) {
  const std::string reason = status.ok() ? "" : ReasonOf(status);
  return absl::IsPermissionDenied(status) || reason == "UNKNOWN_PROBE" ||
         reason == "UNKNOWN_SNAPSHOT";
}

absl::Status Subscribe(Backend& backend, const access::Peer& peer,
                       const v1::SubscribeRequest& request, const Link& link) {
  if (!request.resume_after().empty()) return Resume(backend, peer, request, link);
  const absl::StatusOr<Backend::Permits> permits = backend.gate().Admit(peer, request);
  absl::Status status = permits.status();
  for (size_t i = 0; permits.ok() && i < permits->size(); ++i) {
    const auto opened = backend.OpenSession(request, peer, (*permits)[i]);
    if (opened.ok()) {
      backend.gate().Record(peer, request, absl::OkStatus(), opened->second);
      return backend.Serve(opened->first, link, std::nullopt);
    }
    // A word that is no event for one grant may be a spec for the next, and the other way round.
    if (i == 0 || (IsWorthAnotherTry(status) && !IsWorthAnotherTry(opened.status()))) {
      status = opened.status();
    }
  }
  backend.gate().Record(peer, request, status);
  return status;
}

absl::Status Fetch(Backend& backend, const access::Peer& peer,
                   const v1::FetchSnapshotRequest& request,
                   const std::function<bool(const v1::FetchSnapshotResponse&)>& send) {
  const absl::StatusOr<Backend::Permits> permits = backend.gate().Admit(peer, request);
  absl::Status status = permits.status();
  for (size_t i = 0; permits.ok() && i < permits->size(); ++i) {
    status = backend.Fetch(request, peer, (*permits)[i], send);
    if (!IsWorthAnotherTry(status)) break;
  }
  backend.gate().Record(peer, request, status);
  return status;
}

}  // namespace tracerd::rpc
