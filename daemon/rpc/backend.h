// What the calls of the API do, without gRPC.

#pragma once

#include <memory>
#include <string>

#include "daemon/subscriptions/hub.h"
#include "tracerd/v1/status.pb.h"

namespace tracerd::rpc {

struct BackendOptions {
  uint64_t ring_bytes = 0;
  bool bounded_strings = false;
  std::string cache_dir;
};

// Thread-safe. Without a hold on the kernel it still answers the calls that only read files.
class Backend {
 public:
  using Caller = subscriptions::Caller;

  explicit Backend(const BackendOptions& options);

  // Why nothing can be traced, if that is so.
  const absl::Status& tracing() const { return kernel_.status(); }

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

  // Hands each message of a stream to `send`, until the summary or until `send` returns false.
  // Calls `is_gone` now and then while there is nothing to send.
  absl::Status Stream(v1::SubscribeRequest request, const Caller& caller,
                      const std::function<bool(const v1::SubscribeResponse&)>& send,
                      const std::function<bool()>& is_gone);

  // Ends the streams, and fails the calls that could take long.
  void Shutdown();

 private:
  const int64_t start_wall_ns_;
  const absl::StatusOr<std::unique_ptr<kernel::Kernel>> kernel_;
  resolver::Resolver resolver_;
  std::unique_ptr<probes::Registry> registry_;
  std::unique_ptr<subscriptions::Hub> hub_;
};

}  // namespace tracerd::rpc
