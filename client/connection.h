// The gRPC channel to one daemon. This is the only part of the library that uses gRPC.

#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "client/private_daemon.h"
#include "client/response_reader.h"
#include "client/tls.h"
#include "lib/base/fd.h"
#include "tracerd/v1/metric.pb.h"
#include "tracerd/v1/recorder.pb.h"
#include "tracerd/v1/source.pb.h"
#include "tracerd/v1/status.pb.h"
#include "tracerd/v1/stream.pb.h"

namespace tracerd::client::internal {

// A daemon that has restarted gives the same ids to other streams.
struct StreamName {
  uint64_t id = 0;
  int64_t daemon_start_ns = 0;
};

// Safe to use from any thread. It must outlive its readers.
class Connection {
 public:
  // `peer` names the daemon in errors. `child` may be null.
  Connection(UniqueFd socket, std::string peer, std::unique_ptr<PrivateDaemon> child);
  explicit Connection(TlsPeer peer);
  ~Connection();

  // Null for a daemon on this machine.
  const Remote* remote() const;

  // For a remote daemon. Every call begins with Connect(), which names the cause if it fails.
  absl::Status Connect();
  // Waits while gRPC tries, with back-off.
  absl::Status AwaitReady(std::chrono::milliseconds timeout);
  absl::Status Diagnose() const;
  // It does not connect, and works even after Close().
  absl::Status CancelStream(const StreamName& name, std::chrono::milliseconds timeout);

  // The Tracer service's calls, told apart by their requests.
  absl::StatusOr<v1::AddProbesResponse> Call(const v1::AddProbesRequest& request);
  absl::StatusOr<v1::ListProbesResponse> Call(const v1::ListProbesRequest& request);
  absl::StatusOr<v1::RemoveProbesResponse> Call(const v1::RemoveProbesRequest& request);
  absl::StatusOr<v1::ListEventsResponse> Call(const v1::ListEventsRequest& request);
  absl::StatusOr<v1::ListStreamsResponse> Call(const v1::ListStreamsRequest& request);
  absl::StatusOr<v1::CancelStreamResponse> Call(const v1::CancelStreamRequest& request);
  absl::StatusOr<v1::ListFunctionsResponse> Call(const v1::ListFunctionsRequest& request);
  absl::StatusOr<v1::ListLinesResponse> Call(const v1::ListLinesRequest& request);
  absl::StatusOr<v1::ListVariablesResponse> Call(const v1::ListVariablesRequest& request);
  absl::StatusOr<v1::ReloadResponse> Call(const v1::ReloadRequest& request);
  absl::StatusOr<v1::AddRecorderResponse> Call(const v1::AddRecorderRequest& request);
  absl::StatusOr<v1::ListRecordersResponse> Call(const v1::ListRecordersRequest& request);
  absl::StatusOr<v1::RemoveRecordersResponse> Call(const v1::RemoveRecordersRequest& request);
  absl::StatusOr<v1::CreateSnapshotResponse> Call(const v1::CreateSnapshotRequest& request);
  absl::StatusOr<v1::ListSnapshotsResponse> Call(const v1::ListSnapshotsRequest& request);
  absl::StatusOr<v1::RemoveSnapshotsResponse> Call(const v1::RemoveSnapshotsRequest& request);
  absl::StatusOr<v1::AddMetricResponse> Call(const v1::AddMetricRequest& request);
  absl::StatusOr<v1::ListMetricsResponse> Call(const v1::ListMetricsRequest& request);
  absl::StatusOr<v1::RemoveMetricsResponse> Call(const v1::RemoveMetricsRequest& request);
  absl::StatusOr<v1::GetHealthResponse> Call(const v1::GetHealthRequest& request);
  absl::Status FetchSnapshot(const v1::FetchSnapshotRequest& request,
                             const std::function<absl::Status(std::string_view)>& write);
  absl::StatusOr<v1::GetStatusResponse> GetStatus(std::chrono::milliseconds timeout);
  absl::StatusOr<std::unique_ptr<ResponseReader>> Subscribe(const v1::SubscribeRequest& request);

  // Cancels every call, present and future.
  void Close();

 private:
  class Channel;
  class Reader;

  std::unique_ptr<Channel> channel_;
};

}  // namespace tracerd::client::internal
