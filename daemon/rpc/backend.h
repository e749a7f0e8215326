// What the calls of the API do, without gRPC.

#pragma once

#include <memory>
#include <string>

#include "daemon/config/config.h"
#include "daemon/rpc/sessions.h"
#include "daemon/service/manager.h"
#include "daemon/subscriptions/hub.h"
#include "tracerd/v1/status.pb.h"

namespace tracerd::rpc {

struct BackendOptions {
  config::Settings settings;
  // These two are unset for a private daemon, which keeps nothing and reads no configuration.
  const state::StateDir* state = nullptr;
  std::optional<config::Source> source;
  const service::Manager* manager = nullptr;
  std::function<void(const access::Policy&)> on_policy;  // when one comes into force
};

// Thread-safe. Without a hold on the kernel it still answers the calls that only read files.
class Backend {
 public:
  using Caller = subscriptions::Caller;
  using Permits = std::vector<access::Permit>;

  explicit Backend(const BackendOptions& options);
  ~Backend() { Shutdown(); }

  // Why nothing can be traced, if that is so.
  const absl::Status& tracing() const { return kernel_.status(); }

  // No call reaches the others but through this.
  access::Gate& gate() { return gate_; }

  void SetListenAddress(std::string address);

  // Takes up what is on disk and what is configured. Nothing that fails to resolve stops it.
  absl::Status Start(const config::Config& config);

  absl::StatusOr<v1::ReloadResponse> Reload();

  // Returns once the control lock and the drain thread have both answered.
  void CheckHealth() { hub_->Flush(); }

  absl::StatusOr<v1::AddProbesResponse> Call(v1::AddProbesRequest request, const Caller& caller);
  absl::StatusOr<v1::ListProbesResponse> Call(const v1::ListProbesRequest& request, const Caller&);
  absl::StatusOr<v1::RemoveProbesResponse> Call(const v1::RemoveProbesRequest& request,
                                                const Caller&);
  absl::StatusOr<v1::ListEventsResponse> Call(const v1::ListEventsRequest& request, const Caller&);
  absl::StatusOr<v1::ListStreamsResponse> Call(const v1::ListStreamsRequest&, const Caller&);
  absl::StatusOr<v1::CancelStreamResponse> Call(const v1::CancelStreamRequest& request,
                                                const Caller&);
  absl::StatusOr<v1::GetStatusResponse> Call(const v1::GetStatusRequest&, const Caller&);
  absl::StatusOr<v1::ListFunctionsResponse> Call(v1::ListFunctionsRequest request,
                                                 const Caller& caller);
  absl::StatusOr<v1::ListLinesResponse> Call(v1::ListLinesRequest request, const Caller& caller);
  absl::StatusOr<v1::ListVariablesResponse> Call(v1::ListVariablesRequest request,
                                                 const Caller& caller);
  absl::StatusOr<v1::ReloadResponse> Call(const v1::ReloadRequest&, const Caller&) {
    return Reload();
  }
  absl::StatusOr<v1::AddRecorderResponse> Call(v1::AddRecorderRequest request,
                                               const Caller& caller);
  absl::StatusOr<v1::ListRecordersResponse> Call(const v1::ListRecordersRequest& request,
                                                 const Caller&);
  absl::StatusOr<v1::RemoveRecordersResponse> Call(const v1::RemoveRecordersRequest& request,
                                                   const Caller&);
  absl::StatusOr<v1::CreateSnapshotResponse> Call(const v1::CreateSnapshotRequest& request,
                                                  const Caller&);
  absl::StatusOr<v1::ListSnapshotsResponse> Call(const v1::ListSnapshotsRequest& request,
                                                 const Caller&);
  absl::StatusOr<v1::RemoveSnapshotsResponse> Call(const v1::RemoveSnapshotsRequest& request,
                                                   const Caller&);
  absl::StatusOr<v1::AddMetricResponse> Call(v1::AddMetricRequest request, const Caller& caller);
  absl::StatusOr<v1::ListMetricsResponse> Call(const v1::ListMetricsRequest& request,
                                               const Caller&);
  absl::StatusOr<v1::RemoveMetricsResponse> Call(const v1::RemoveMetricsRequest& request,
                                                 const Caller&);
  absl::StatusOr<v1::GetHealthResponse> Call(const v1::GetHealthRequest&, const Caller&);

  absl::Status Fetch(const v1::FetchSnapshotRequest& request, const access::Peer& peer,
                     const access::Permit& permit,
                     const std::function<bool(const v1::FetchSnapshotResponse&)>& send);

  // Gives a session for Serve(), and the names of its events.
  absl::StatusOr<std::pair<Sessions::Pointer, std::vector<std::string>>> OpenSession(
      const v1::SubscribeRequest& request, const access::Peer& peer, const access::Permit& permit);

  // The session that a cursor is of, if it is this owner's.
  absl::StatusOr<Sessions::Pointer> FindSession(const Cursor& cursor, const std::string& owner);

  // Sends messages until the summary, or until the link fails.
  absl::Status Serve(const Sessions::Pointer& session, const Link& link,
                     std::optional<Cursor> cursor);

  // Ends the streams, and fails the calls that could take long.
  void Shutdown();

 private:
  absl::Status recording() const;
  absl::Status Apply(const config::Config& config, probes::Patience patience,
                     v1::ReloadResponse& report);
  absl::StatusOr<Session::Opened> OpenStream(v1::SubscribeRequest request, const Caller& caller,
                                             std::vector<std::string>& names,
                                             size_t& private_probes);
  absl::StatusOr<Caller> AuthorizeRecorder(const internal::StoredRecorder& recorder,
                                           v1::SubscribeRequest& request);
  absl::StatusOr<Caller> AuthorizeMetric(const internal::StoredMetric& metric,
                                         v1::SubscribeRequest& request);
  absl::StatusOr<Caller> FitUnattended(access::Permit& permit, v1::SubscribeRequest& request,
                                       uint64_t more_bytes);
  Usage UnattendedUsage(const Caller& caller) const;
  recorders::Archive::Admit Readable(const Caller& caller) const;
  subscriptions::DefaultBudgets budgets() const;
  void Review(const Session& session);
  void ReviewAll();

  const BackendOptions options_;
  const int64_t start_wall_ns_;
  const absl::StatusOr<std::unique_ptr<kernel::Kernel>> kernel_;
  resolver::Resolver resolver_;
  access::Gate gate_;
  std::unique_ptr<probes::Registry> registry_;
  std::unique_ptr<subscriptions::Hub> hub_;
  std::unique_ptr<recorders::Recorders> recorders_;
  std::unique_ptr<metrics::Metrics> metrics_;
  Sessions sessions_;
  std::mutex reload_mutex_;
  mutable std::mutex mutex_;   // for the next two
  config::Settings settings_;  // in force
  std::string listen_address_;
};

// Puts the process ids of a request into the daemon's pid namespace.
absl::Status Translate(google::protobuf::RepeatedField<uint32_t>& ids,
                       const Backend::Caller& caller);

// The same for a scope, which also loses what could lead a caller beyond the paths it may probe.
absl::Status Translate(v1::Scope& scope, const Backend::Caller& caller);

// Both of those, for a request that outlasts its caller.
absl::Status Translate(v1::SubscribeRequest& request, const Backend::Caller& caller);

}  // namespace tracerd::rpc
