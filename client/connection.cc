#include "client/connection.h"

#include <grpc/support/log.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/channel_arguments.h>

#include <cstdlib>
#include <mutex>
#include <optional>
#include <set>

#include "client/to_wire.h"
#include "lib/base/text.h"
#include "lib/event/timestamp.h"
#include "tracerd/internal/error_details.pb.h"
#include "tracerd/v1/tracer.grpc.pb.h"

namespace tracerd::client::internal {
namespace {

using Stub = v1::Tracer::Stub;
using std::chrono::milliseconds;
using std::chrono::steady_clock;
using std::chrono::system_clock;

// The daemon accepts a ping every 2 s. While no call is being read, gRPC looks for the answer only
// every 5 s.
constexpr int kPingPeriodMs = 3000;
constexpr int kPingTimeoutMs = 7000;
constexpr int kFirstBackOffMs = 100;
constexpr int kLongestBackOffMs = 2000;
constexpr milliseconds kCloseCheckPeriod(100);
constexpr milliseconds kDiagnosisTimeout(2000);

// Every error that tracerd itself returns has one.
std::optional<std::string> ReasonIn(const grpc::Status& status) {
  tracerd::internal::RpcStatus details;
  if (!details.ParseFromString(status.error_details())) return std::nullopt;
  for (const auto& detail : details.details()) {
    tracerd::internal::ErrorInfo info;
    if (detail.type_url().ends_with("/google.rpc.ErrorInfo") &&
        info.ParseFromString(detail.value())) {
      return info.reason();
    }
  }
  return std::nullopt;
}

grpc::ChannelArguments CommonArguments() {
  grpc::ChannelArguments arguments;
  // The list of a large program's functions is far above the default of 4 MiB.
  arguments.SetMaxReceiveMessageSize(-1);
  return arguments;
}

std::shared_ptr<grpc::Channel> MakeChannel(const TlsPeer& peer) {
  grpc::ChannelArguments arguments = CommonArguments();
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kPingPeriodMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingTimeoutMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, kFirstBackOffMs);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kLongestBackOffMs);
  // Despite its name, this is how long one attempt may take.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS,
                   static_cast<int>(peer.remote.connect_timeout.count()));
  // Without the scheme, a host named "unix" would be read as one.
  return grpc::CreateCustomChannel("dns:///" + peer.remote.address,
                                   grpc::SslCredentials({peer.ca, peer.key, peer.certificate}),
                                   arguments);
}

}  // namespace

class Connection::Channel {
 public:
  // The context of a call that Close() can cancel.
  class Context {
   public:
    explicit Context(Channel& channel) : channel_(channel) {
      const std::scoped_lock lock(channel_.mutex_);
      channel_.calls_.insert(&context_);
      if (channel_.closed_) context_.TryCancel();
    }
    ~Context() {
      const std::scoped_lock lock(channel_.mutex_);
      channel_.calls_.erase(&context_);
    }
    grpc::ClientContext* get() { return &context_; }

   private:
    Channel& channel_;
    grpc::ClientContext context_;
  };

  Channel(UniqueFd socket, std::string peer, std::unique_ptr<PrivateDaemon> child)
      : peer_(std::move(peer)),
        child_(std::move(child)),
        channel_(grpc::CreateCustomInsecureChannelFromFd("tracerd", socket.Release(),
                                                         CommonArguments())) {}

  explicit Channel(TlsPeer tls)
      : peer_("tracerd at " + tls.remote.address),
        tls_(std::move(tls)),
        channel_(MakeChannel(*tls_)) {}

  Stub& stub() { return *stub_; }
  const TlsPeer* tls() const { return tls_ ? &*tls_ : nullptr; }
  bool ready() const { return channel_->GetState(false) == GRPC_CHANNEL_READY; }

  absl::Status Connect() {
    return tls_ ? AwaitReady(tls_->remote.connect_timeout, true) : absl::OkStatus();
  }

  // With `explain`, it does not wait after an attempt has failed for a cause that can be found.
  absl::Status AwaitReady(milliseconds timeout, bool explain) {
    for (const auto deadline = steady_clock::now() + timeout;;) {
      if (const std::scoped_lock lock(mutex_); closed_) return Closed();
      const grpc_connectivity_state state = channel_->GetState(true);
      if (state == GRPC_CHANNEL_READY) return absl::OkStatus();
      if (steady_clock::now() >= deadline) return NoAnswer(*tls());
      if (state == GRPC_CHANNEL_TRANSIENT_FAILURE && std::exchange(explain, false)) {
        // A host that is only slow has until the deadline.
        absl::Status cause = internal::Diagnose(*tls(), kDiagnosisTimeout);
        if (!cause.ok() && !absl::IsDeadlineExceeded(cause)) return cause;
      }
      channel_->WaitForStateChange(state, system_clock::now() + kCloseCheckPeriod);
    }
  }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request,
                                std::optional<std::chrono::milliseconds> timeout = {}) {
    RETURN_IF_ERROR(CheckUtf8(request));
    RETURN_IF_ERROR(Connect());
    Context context(*this);
    if (timeout) context.get()->set_deadline(std::chrono::system_clock::now() + *timeout);
    Response response;
    const grpc::Status status = (stub().*method)(context.get(), request, &response);
    if (!status.ok()) return Explain(status);
    return response;
  }

  void Close() {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    for (grpc::ClientContext* call : calls_) call->TryCancel();
  }

  // The daemon's own error, or else what became of the connection.
  absl::Status Explain(const grpc::Status& status) {
    const auto code = static_cast<absl::StatusCode>(status.error_code());
    if (const auto reason = ReasonIn(status)) return Error(code, *reason, status.error_message());
    if (const std::scoped_lock lock(mutex_); closed_) return Closed();
    switch (code) {
      case absl::StatusCode::kOk:
      case absl::StatusCode::kCancelled:
      case absl::StatusCode::kUnavailable:
      case absl::StatusCode::kUnknown:
        return ConnectionLost();
      case absl::StatusCode::kDeadlineExceeded:
        return Error(code, "NO_ANSWER",
                     peer_ + " did not answer in time\n  it may be stopped or overloaded");
      case absl::StatusCode::kUnimplemented:
        return Error(code, "UNKNOWN_CALL",
                     peer_ + " does not know this call\n  it may be older than this client");
      default:
        return Error(code, "RPC_FAILED",
                     "a call to " + peer_ + " failed: " + Printable(status.error_message()));
    }
  }

 private:
  static absl::Status Closed() {
    return Error(absl::StatusCode::kCancelled, "CONNECTION_CLOSED", "the client was closed");
  }

  absl::Status ConnectionLost() const {
    std::string message = child_ ? child_->LastWords() : "";
    if (message.empty()) {
      message = "lost the connection to " + peer_ +
                (tls_ ? "\n  it has exited, or the network has failed"
                      : "\n  it has exited or was killed");
    }
    return Error(absl::StatusCode::kUnavailable, "CONNECTION_LOST", message);
  }

  const std::string peer_;
  const std::unique_ptr<PrivateDaemon> child_;  // outlives the stub
  const std::optional<TlsPeer> tls_;
  const std::shared_ptr<grpc::Channel> channel_;
  const std::unique_ptr<Stub> stub_ = v1::Tracer::NewStub(channel_);

  std::mutex mutex_;
  std::set<grpc::ClientContext*> calls_;
  bool closed_ = false;
};

class Connection::Reader : public ResponseReader {
 public:
  Reader(Channel& channel, const v1::SubscribeRequest& request)
      : channel_(channel),
        context_(channel),
        reader_(channel.stub().Subscribe(context_.get(), request)) {}

  ~Reader() override {
    if (!end_.ok()) return;
    context_.get()->TryCancel();
    for (v1::SubscribeResponse unwanted; Read(unwanted).ok();) continue;
  }

  absl::Status Read(v1::SubscribeResponse& response) final {
    if (end_.ok() && !reader_->Read(&response)) end_ = channel_.Explain(reader_->Finish());
    return end_;
  }

  void Cancel() final { context_.get()->TryCancel(); }

 private:
  Channel& channel_;
  Channel::Context context_;
  std::unique_ptr<grpc::ClientReader<v1::SubscribeResponse>> reader_;
  absl::Status end_;  // an error once the call has ended
};

Connection::Connection(UniqueFd socket, std::string peer, std::unique_ptr<PrivateDaemon> child)
    : channel_(std::make_unique<Channel>(std::move(socket), std::move(peer), std::move(child))) {}

Connection::Connection(TlsPeer peer) : channel_(std::make_unique<Channel>(std::move(peer))) {}

Connection::~Connection() = default;

const Remote* Connection::remote() const {
  return channel_->tls() != nullptr ? &channel_->tls()->remote : nullptr;
}

absl::Status Connection::Connect() { return channel_->Connect(); }

absl::Status Connection::AwaitReady(milliseconds timeout) {
  return channel_->AwaitReady(timeout, false);
}

absl::Status Connection::Diagnose() const {
  return internal::Diagnose(*channel_->tls(), kDiagnosisTimeout);
}

absl::Status Connection::CancelStream(const StreamName& name, milliseconds timeout) {
  if (!channel_->ready()) return channel_->Explain({grpc::StatusCode::UNAVAILABLE, ""});
  grpc::ClientContext asking, cancelling;
  asking.set_deadline(system_clock::now() + timeout);
  cancelling.set_deadline(asking.deadline());
  v1::GetStatusResponse daemon;
  grpc::Status status = channel_->stub().GetStatus(&asking, {}, &daemon);
  if (status.ok() && event::ToWallNs(daemon.start_time()) == name.daemon_start_ns) {
    v1::CancelStreamRequest request;
    v1::CancelStreamResponse response;
    request.set_id(name.id);
    status = channel_->stub().CancelStream(&cancelling, request, &response);
  }
  return status.ok() ? absl::OkStatus() : channel_->Explain(status);
}

absl::StatusOr<v1::AddProbesResponse> Connection::Call(const v1::AddProbesRequest& request) {
  return channel_->Call(&Stub::AddProbes, request);
}

absl::StatusOr<v1::ListProbesResponse> Connection::Call(const v1::ListProbesRequest& request) {
  return channel_->Call(&Stub::ListProbes, request);
}

absl::StatusOr<v1::RemoveProbesResponse> Connection::Call(const v1::RemoveProbesRequest& request) {
  return channel_->Call(&Stub::RemoveProbes, request);
}

absl::StatusOr<v1::ListEventsResponse> Connection::Call(const v1::ListEventsRequest& request) {
  return channel_->Call(&Stub::ListEvents, request);
}

absl::StatusOr<v1::ListStreamsResponse> Connection::Call(const v1::ListStreamsRequest& request) {
  return channel_->Call(&Stub::ListStreams, request);
}

absl::StatusOr<v1::CancelStreamResponse> Connection::Call(const v1::CancelStreamRequest& request) {
  return channel_->Call(&Stub::CancelStream, request);
}

absl::StatusOr<v1::ListFunctionsResponse> Connection::Call(
    const v1::ListFunctionsRequest& request) {
  return channel_->Call(&Stub::ListFunctions, request);
}

absl::StatusOr<v1::ListLinesResponse> Connection::Call(const v1::ListLinesRequest& request) {
  return channel_->Call(&Stub::ListLines, request);
}

absl::StatusOr<v1::ListVariablesResponse> Connection::Call(
    const v1::ListVariablesRequest& request) {
  return channel_->Call(&Stub::ListVariables, request);
}

absl::StatusOr<v1::ReloadResponse> Connection::Call(const v1::ReloadRequest& request) {
  return channel_->Call(&Stub::Reload, request);
}

absl::StatusOr<v1::AddRecorderResponse> Connection::Call(const v1::AddRecorderRequest& request) {
  return channel_->Call(&Stub::AddRecorder, request);
}

absl::StatusOr<v1::ListRecordersResponse> Connection::Call(
    const v1::ListRecordersRequest& request) {
  return channel_->Call(&Stub::ListRecorders, request);
}

absl::StatusOr<v1::RemoveRecordersResponse> Connection::Call(
    const v1::RemoveRecordersRequest& request) {
  return channel_->Call(&Stub::RemoveRecorders, request);
}

absl::StatusOr<v1::AddMetricResponse> Connection::Call(const v1::AddMetricRequest& request) {
  return channel_->Call(&Stub::AddMetric, request);
}

absl::StatusOr<v1::ListMetricsResponse> Connection::Call(const v1::ListMetricsRequest& request) {
  return channel_->Call(&Stub::ListMetrics, request);
}

absl::StatusOr<v1::RemoveMetricsResponse> Connection::Call(
    const v1::RemoveMetricsRequest& request) {
  return channel_->Call(&Stub::RemoveMetrics, request);
}

absl::StatusOr<v1::GetHealthResponse> Connection::Call(const v1::GetHealthRequest& request) {
  return channel_->Call(&Stub::GetHealth, request);
}

absl::StatusOr<v1::CreateSnapshotResponse> Connection::Call(
    const v1::CreateSnapshotRequest& request) {
  return channel_->Call(&Stub::CreateSnapshot, request);
}

absl::StatusOr<v1::ListSnapshotsResponse> Connection::Call(
    const v1::ListSnapshotsRequest& request) {
  return channel_->Call(&Stub::ListSnapshots, request);
}

absl::StatusOr<v1::RemoveSnapshotsResponse> Connection::Call(
    const v1::RemoveSnapshotsRequest& request) {
  return channel_->Call(&Stub::RemoveSnapshots, request);
}

absl::Status Connection::FetchSnapshot(const v1::FetchSnapshotRequest& request,
                                       const std::function<absl::Status(std::string_view)>& write) {
  RETURN_IF_ERROR(CheckUtf8(request));
  RETURN_IF_ERROR(Connect());
  Channel::Context context(*channel_);
  const auto reader = channel_->stub().FetchSnapshot(context.get(), request);
  absl::Status written;
  for (v1::FetchSnapshotResponse part; reader->Read(&part);) {
    if (written.ok()) written = write(part.data());
    if (!written.ok()) context.get()->TryCancel();
  }
  const grpc::Status status = reader->Finish();
  return written.ok() && !status.ok() ? channel_->Explain(status) : written;
}

absl::StatusOr<v1::GetStatusResponse> Connection::GetStatus(std::chrono::milliseconds timeout) {
  return channel_->Call(&Stub::GetStatus, v1::GetStatusRequest(), timeout);
}

absl::StatusOr<std::unique_ptr<ResponseReader>> Connection::Subscribe(
    const v1::SubscribeRequest& request) {
  RETURN_IF_ERROR(CheckUtf8(request));
  RETURN_IF_ERROR(Connect());
  return std::make_unique<Reader>(*channel_, request);
}

void Connection::Close() { channel_->Close(); }

}  // namespace tracerd::client::internal

void tracerd::client::SilenceGrpc() {
  if (secure_getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args*) {});
}
