// The gRPC channel to one daemon. This is the only part of the library that uses gRPC.

#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "client/private_daemon.h"
#include "lib/base/fd.h"
#include "tracerd/v1/source.pb.h"
#include "tracerd/v1/status.pb.h"
#include "tracerd/v1/stream.pb.h"

namespace tracerd::client::internal {

// The messages of one Subscribe call. Destroying it cancels the call.
class ResponseReader {
 public:
  virtual ~ResponseReader() = default;
  // Fails at the end of the call too, since a stream's last message is its summary.
  virtual absl::Status Read(v1::SubscribeResponse& response) = 0;
};

// Safe to use from any thread. It must outlive its readers.
class Connection {
 public:
  // `peer` names the daemon in errors. `child` may be null.
  Connection(UniqueFd socket, std::string peer, std::unique_ptr<PrivateDaemon> child);
  ~Connection();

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
