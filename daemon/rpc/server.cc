#include "daemon/rpc/server.h"

#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/server_posix.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <array>
#include <future>

#include "daemon/kernel/users.h"
#include "daemon/rpc/backend.h"
#include "daemon/rpc/listener.h"
#include "grpc/health/v1/health.pb.h"
#include "lib/base/text.h"
#include "tracerd/internal/error_details.pb.h"
#include "tracerd/v1/tracer.grpc.pb.h"

namespace tracerd::rpc {
namespace {

constexpr std::chrono::seconds kGrace(2);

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

class Service final : public v1::Tracer::Service {
 public:
  explicit Service(Backend& backend) : backend_(backend) {}

  // gRPC names a peer by its descriptor, which it keeps open while any call of it lasts.
  void Introduce(int fd) {
    ucred peer{.uid = static_cast<uid_t>(-1), .gid = static_cast<gid_t>(-1)};
    socklen_t size = sizeof peer;
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    std::vector<gid_t> groups = kernel::PeerGroups(fd);
    groups.push_back(peer.gid);
    const std::optional<uint32_t> ours = kernel::FindGroup(kGroup);
    const bool allowed =
        peer.uid == 0 || peer.uid == geteuid() || (ours && std::ranges::count(groups, *ours) != 0);
    const std::scoped_lock lock(mutex_);
    peers_["fd:" + std::to_string(fd)] = allowed ? std::optional(peer) : std::nullopt;
    sockets_[fd] = kernel::StampOf(fd);
  }

  void CutConnections() {
    const std::scoped_lock lock(mutex_);
    for (const auto& [fd, stamp] : sockets_) {
      if (kernel::StampOf(fd).SameInode(stamp)) shutdown(fd, SHUT_RDWR);
    }
  }

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is part of a name.
#define TRACERD_UNARY(Name)                                                         \
  grpc::Status Name(grpc::ServerContext* context, const v1::Name##Request* request, \
                    v1::Name##Response* response) override {                        \
    return ToGrpc(Call(*context, *request, *response));                             \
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
#undef TRACERD_UNARY

  grpc::Status FetchSnapshot(grpc::ServerContext* context, const v1::FetchSnapshotRequest* request,
                             grpc::ServerWriter<v1::FetchSnapshotResponse>* writer) override {
    const auto caller = Authorize(*context);
    if (!caller.ok()) return ToGrpc(caller.status());
    return ToGrpc(backend_.Fetch(*request, [&](const auto& part) { return writer->Write(part); }));
  }

  grpc::Status Subscribe(grpc::ServerContext* context, const v1::SubscribeRequest* request,
                         grpc::ServerWriter<v1::SubscribeResponse>* writer) override {
    const auto caller = Authorize(*context);
    if (!caller.ok()) return ToGrpc(caller.status());
    return ToGrpc(backend_.Stream(
        *request, *caller, [&](const auto& message) { return writer->Write(message); },
        [&] { return context->IsCancelled(); }));
  }

 private:
  absl::StatusOr<Backend::Caller> Authorize(const grpc::ServerContext& context) {
    std::unique_lock lock(mutex_);
    const auto found = peers_.find(context.peer());
    if (found == peers_.end() || !found->second) {
      return Error(absl::StatusCode::kPermissionDenied, "NOT_ROOT",
                   "only root and the group tracerd may use this daemon\n  try again with sudo");
    }
    const ucred peer = *found->second;
    lock.unlock();
    return Backend::Caller{static_cast<uint32_t>(peer.pid), kernel::LoginUser(peer.pid, peer.uid)};
  }

  template <typename Request, typename Response>
  absl::Status Call(const grpc::ServerContext& context, const Request& request,
                    Response& response) {
    ASSIGN_OR_RETURN(const Backend::Caller caller, Authorize(context));
    ASSIGN_OR_RETURN(response, backend_.Call(request, caller));
    return absl::OkStatus();
  }

  Backend& backend_;
  std::mutex mutex_;
  std::map<std::string, std::optional<ucred>> peers_;
  std::map<int, kernel::FileStamp> sockets_;  // of which gRPC may have closed any
};

class GrpcServer final : public Server {
 public:
  explicit GrpcServer(Backend& backend) : service_(backend) {
    gpr_set_log_function(
        [](gpr_log_func_args* line) { spdlog::debug("gRPC: {}", Printable(line->message)); });
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    server_ = grpc::ServerBuilder().RegisterService(&service_).BuildAndStart();
    if (started()) {
      server_->GetHealthCheckService()->SetServingStatus(v1::Tracer::service_full_name(), true);
    }
  }

  ~GrpcServer() override {
    if (!started()) return;
    // gRPC's own deadline does not end a write to a client that has stopped reading.
    std::future<void> stopped = std::async(std::launch::async, [this] { server_->Shutdown(); });
    if (stopped.wait_for(kGrace) == std::future_status::timeout) service_.CutConnections();
  }

  bool started() const { return server_ != nullptr; }

  void Serve(UniqueFd connection) override {
    service_.Introduce(connection.get());
    grpc::AddInsecureChannelFromFd(server_.get(), connection.Release());
  }

 private:
  Service service_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(Backend& backend) {
  auto server = std::make_unique<GrpcServer>(backend);
  if (!server->started()) return absl::InternalError("cannot start gRPC");
  return server;
}

}  // namespace tracerd::rpc
