// What the calls of the API do, without gRPC.

#pragma once

#include <memory>
#include <string>

#include "daemon/config/config.h"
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
};

// Thread-safe. Without a hold on the kernel it still answers the calls that only read files.
class Backend {
 public:
  using Caller = subscriptions::Caller;

  explicit Backend(const BackendOptions& options);

  // Why nothing can be traced, if that is so.
  const absl::Status& tracing() const { return kernel_.status(); }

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

  absl::Status Fetch(const v1::FetchSnapshotRequest& request,
                     const std::function<bool(const v1::FetchSnapshotResponse&)>& send);

  // Hands each message of a stream to `send`, until the summary or until `send` returns false.
  // Calls `is_gone` now and then while there is nothing to send.
  absl::Status Stream(const v1::SubscribeRequest& request, const Caller& caller,
                      const std::function<bool(const v1::SubscribeResponse&)>& send,
                      const std::function<bool()>& is_gone);

  // Ends the streams, and fails the calls that could take long.
  void Shutdown();

 private:
  absl::Status recording() const;
  absl::Status Apply(const config::Config& config, probes::Patience patience,
                     v1::ReloadResponse& report);
  absl::StatusOr<std::shared_ptr<subscriptions::Stream>> OpenStream(v1::SubscribeRequest request,
                                                                    const Caller& caller);

  const BackendOptions options_;
  const int64_t start_wall_ns_;
  const absl::StatusOr<std::unique_ptr<kernel::Kernel>> kernel_;
  resolver::Resolver resolver_;
  std::unique_ptr<probes::Registry> registry_;
  std::unique_ptr<subscriptions::Hub> hub_;
  std::unique_ptr<recorders::Recorders> recorders_;
  std::mutex reload_mutex_;
  config::Settings settings_;  // in force
};

// Puts the process ids of a request into the daemon's pid namespace.
absl::Status Translate(google::protobuf::RepeatedField<uint32_t>& ids,
                       const Backend::Caller& caller);

}  // namespace tracerd::rpc
