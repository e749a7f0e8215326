#include "daemon/rpc/server.h"

#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/tls_certificate_provider.h>
#include <grpcpp/server_posix.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <future>

#include "daemon/rpc/certificates.h"
#include "daemon/rpc/front.h"
#include "daemon/rpc/peers.h"
#include "grpc/health/v1/health.pb.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "tracerd/internal/error_details.pb.h"
#include "tracerd/v1/tracer.grpc.pb.h"

namespace tracerd::rpc {
namespace {

constexpr std::chrono::seconds kGrace(2);
constexpr int kCertificateCheckSeconds = 2;
constexpr int kLeastHandshakeMs = 10'000;
constexpr int kLeastPingMs = 1000;

// A client takes 8 KiB of trailers by default. They hold the message twice, once percent-encoded.
constexpr size_t kMaxErrorBytes = 1600;

// Reflection can describe a service only if its descriptors are linked, and nothing else uses them.
[[gnu::used]] constexpr std::array kDescriptors = {
    &descriptor_table_tracerd_2fv1_2ftracer_2eproto,
    &descriptor_table_grpc_2fhealth_2fv1_2fhealth_2eproto};

std::string Shortened(std::string message) {
  if (message.size() > kMaxErrorBytes) {
    message.replace(kMaxErrorBytes * 3 / 4, message.size() - kMaxErrorBytes, " [...] ");
  }
  return ToUtf8(message);
}

grpc::Status ToGrpc(const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;
  internal::ErrorInfo info;
  info.set_reason(ReasonOf(status));
  info.set_domain("tracerd");
  internal::RpcStatus details;
  details.set_code(status.raw_code());
  details.set_message(Shortened(MessageOf(status)));
  internal::RpcDetail& detail = *details.add_details();
  detail.set_type_url("type.googleapis.com/google.rpc.ErrorInfo");
  detail.set_value(info.SerializeAsString());
  return {static_cast<grpc::StatusCode>(status.code()), details.message(),
          details.SerializeAsString()};
}

std::optional<access::Peer> CertifiedPeer(const grpc::ServerContext& context) {
  access::Peer peer{.address = Printable(context.peer())};
  const auto auth = context.auth_context();
  for (const char* kind : {GRPC_X509_CN_PROPERTY_NAME, GRPC_X509_SAN_PROPERTY_NAME}) {
    for (const grpc::string_ref& name : auth->FindPropertyValues(kind)) {
      const std::string text(name.begin(), name.end());
      if (!text.empty() && Printable(text) == text) peer.identity.add_certificate_names(text);
    }
  }
  if (peer.identity.certificate_names().empty()) return std::nullopt;
  peer.login = peer.identity.certificate_names(0);
  peer.identity.set_name("certificate:" + peer.login);
  return peer;
}

class Service final : public v1::Tracer::Service {
 public:
  // Without `peers`, callers are known by their certificates.
  Service(Backend& backend, const Peers* peers) : backend_(backend), peers_(peers) {}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is part of a name.
#define TRACERD_UNARY(Name)                                                                 \
  grpc::Status Name(grpc::ServerContext* context, const v1::Name##Request* request,         \
                    v1::Name##Response* response) override {                                \
    return As(*context,                                                                     \
              [&](const auto& peer) { return Call(backend_, peer, *request, *response); }); \
  }
  // NOLINTEND(bugprone-macro-parentheses)
  TRACERD_UNARY(AddProbes)
  TRACERD_UNARY(ListProbes)
  TRACERD_UNARY(RemoveProbes)
  TRACERD_UNARY(ListEvents)
  TRACERD_UNARY(ListStreams)
  TRACERD_UNARY(CancelStream)
  TRACERD_UNARY(GetStatus)
  TRACERD_UNARY(ListFunctions)
  TRACERD_UNARY(ListLines)
  TRACERD_UNARY(ListVariables)
  TRACERD_UNARY(Reload)
  TRACERD_UNARY(AddRecorder)
  TRACERD_UNARY(ListRecorders)
  TRACERD_UNARY(RemoveRecorders)
  TRACERD_UNARY(CreateSnapshot)
  TRACERD_UNARY(ListSnapshots)
  TRACERD_UNARY(RemoveSnapshots)
  TRACERD_UNARY(AddMetric)
  TRACERD_UNARY(ListMetrics)
  TRACERD_UNARY(RemoveMetrics)
  TRACERD_UNARY(GetHealth)
#undef TRACERD_UNARY

  grpc::Status FetchSnapshot(grpc::ServerContext* context, const v1::FetchSnapshotRequest* request,
                             grpc::ServerWriter<v1::FetchSnapshotResponse>* writer) override {
    const auto send = [&](const auto& part) { return writer->Write(part); };
    return As(*context, [&](const auto& peer) { return Fetch(backend_, peer, *request, send); });
  }

  grpc::Status Subscribe(grpc::ServerContext* context, const v1::SubscribeRequest* request,
                         grpc::ServerWriter<v1::SubscribeResponse>* writer) override {
    if (request->compress()) context->set_compression_algorithm(GRPC_COMPRESS_GZIP);
    const Link link{[&](const auto& message) { return writer->Write(message); },
                    [&] { return context->IsCancelled(); }, [&] { context->TryCancel(); }};
    return As(*context,
              [&](const auto& peer) { return rpc::Subscribe(backend_, peer, *request, link); });
  }

 private:
  grpc::Status As(const grpc::ServerContext& context,
                  const std::function<absl::Status(const access::Peer&)>& call) const {
    const std::string name = context.peer();
    const auto fd = name.starts_with("fd:") ? ParseInteger<int>(name.substr(3)) : std::nullopt;
    const auto peer = peers_ != nullptr ? peers_->Find(fd.value_or(-1)) : CertifiedPeer(context);
    if (peer) return ToGrpc(call(*peer));
    return ToGrpc(Error(absl::StatusCode::kUnauthenticated, "NO_IDENTITY",
                        "the caller's certificate holds no name"));
  }

  Backend& backend_;
  const Peers* peers_;
};

std::unique_ptr<grpc::Server> Build(grpc::ServerBuilder& builder, Service& service) {
  std::unique_ptr<grpc::Server> server = builder.RegisterService(&service).BuildAndStart();
  if (server)
    server->GetHealthCheckService()->SetServingStatus(v1::Tracer::service_full_name(), true);
  return server;
}

std::shared_ptr<grpc::ServerCredentials> MutualTls(const CertificateFiles& files) {
  namespace tls = grpc::experimental;
  tls::TlsServerCredentialsOptions options(std::make_shared<tls::FileWatcherCertificateProvider>(
      files.key, files.certificate, files.ca, kCertificateCheckSeconds));
  options.watch_root_certs();
  options.watch_identity_key_cert_pairs();
  options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  return tls::TlsServerCredentials(options);
}

// TLS has a server of its own, because a local client that is stopped must not be taken for gone.
class GrpcServer final : public Server {
 public:
  explicit GrpcServer(Backend& backend) : local_(backend, &peers_), remote_(backend, nullptr) {
    gpr_set_log_function(
        [](gpr_log_func_args* line) { spdlog::debug("gRPC: {}", Printable(line->message)); });
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    server_ = Build(builder, local_);
  }

  ~GrpcServer() override {
    if (!started()) return;
    // gRPC's own deadline does not end a write to a client that has stopped reading.
    std::future<void> stopped = std::async(std::launch::async, [this] {
      const auto deadline = std::chrono::system_clock::now() + kGrace;
      server_->Shutdown();
      if (tls_server_ != nullptr) tls_server_->Shutdown(deadline);
    });
    if (stopped.wait_for(kGrace) != std::future_status::timeout) return;
    peers_.CutConnections();
    if (tls_server_ != nullptr) CutConnectionsTo(port_);
  }

  bool started() const { return server_ != nullptr; }

  void Serve(UniqueFd connection) override {
    if (!peers_.Introduce(connection.get())) return;
    grpc::AddInsecureChannelFromFd(server_.get(), connection.Release());
  }

  absl::StatusOr<std::string> Listen(const std::string& address, const std::string& tls_dir,
                                     uint64_t keepalive_ns) override {
    const CertificateFiles files(tls_dir);
    RETURN_IF_ERROR(Check(files));
    const std::string whole = address.starts_with(':') ? "[::]" + address : address;
    const auto keepalive_ms = static_cast<int>(keepalive_ns / kNsPerMs);
    grpc::ServerBuilder builder;
    builder.AddListeningPort(whole, MutualTls(files), &port_)
        .AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0)
        .AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS,
                            std::max(kLeastHandshakeMs, keepalive_ms))
        .AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, keepalive_ms)
        .AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, keepalive_ms)
        .AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1)
        .AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0)
        .AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, kLeastPingMs);
    tls_server_ = Build(builder, remote_);
    if (tls_server_ != nullptr)
      return fmt::format("{}:{}", whole.substr(0, whole.rfind(':')), port_);
    return FailedPrecondition("CANNOT_LISTEN",
                              "cannot listen on " + Quoted(address) +
                                  "\n  the port may be in use, or the address not this machine's");
  }

 private:
  Peers peers_;
  Service local_;
  Service remote_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<grpc::Server> tls_server_;
  int port_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(Backend& backend) {
  auto server = std::make_unique<GrpcServer>(backend);
  if (!server->started()) return absl::InternalError("cannot start gRPC");
  return server;
}

}  // namespace tracerd::rpc
