#include "tracerd/client/client.h"

#include <cstdlib>

#include "client/connection.h"
#include "client/from_wire.h"
#include "client/private_daemon.h"
#include "client/to_wire.h"
#include "client/unix_socket.h"
#include "lib/base/text.h"

namespace tracerd::client {

using internal::Connection;
using internal::CopyTo;
using internal::FromWire;
using internal::ToWire;

std::string DefaultSocket() {
  const char* named = secure_getenv("TRACECTL_SOCKET");
  return std::string(named != nullptr && *named != '\0' ? named : kDefaultSocket);
}

std::string ErrorReason(const absl::Status& status) { return ReasonOf(status); }

Client::Client(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {}

absl::StatusOr<Client> Client::Connect(const std::string& socket) {
  ASSIGN_OR_RETURN(UniqueFd fd, internal::ConnectUnixSocket(socket));
  return Client(
      std::make_shared<Connection>(std::move(fd), "tracerd at " + Quoted(socket), nullptr));
}

absl::StatusOr<Client> Client::ConnectRemote(const Remote& remote) {
  ASSIGN_OR_RETURN(internal::TlsPeer peer, internal::LoadTlsPeer(remote));
  return Client(std::make_shared<Connection>(std::move(peer)));
}

std::string Client::host() const {
  const Remote* remote = connection_->remote();
  return remote != nullptr ? remote->address : "";
}

absl::StatusOr<Client> Client::StartPrivate(const std::string& program) {
  ASSIGN_OR_RETURN(auto daemon, internal::PrivateDaemon::Start(program));
  ASSIGN_OR_RETURN(UniqueFd fd, daemon->Socket());
  return Client(
      std::make_shared<Connection>(std::move(fd), "the private tracerd", std::move(daemon)));
}

absl::StatusOr<std::vector<AddedProbe>> Client::AddProbes(const std::vector<std::string>& specs,
                                                          const Scope& scope,
                                                          const AddOptions& options) const {
  v1::AddProbesRequest request;
  CopyTo(specs, request.mutable_specs());
  *request.mutable_scope() = ToWire(scope);
  request.set_replace(options.replace);
  request.set_dry_run(options.dry_run);
  request.set_persist(options.persist);
  if (options.ttl) *request.mutable_ttl() = ToWire(*options.ttl);
  ASSIGN_OR_RETURN(const auto response, connection_->Call(request));
  return FromWire(response.probes());
}

absl::StatusOr<std::vector<Probe>> Client::ListProbes(const std::vector<std::string>& globs) const {
  v1::ListProbesRequest request;
  CopyTo(globs, request.mutable_globs());
  ASSIGN_OR_RETURN(const auto response, connection_->Call(request));
  return FromWire(response.probes());
}

absl::StatusOr<std::vector<std::string>> Client::RemoveProbes(const std::vector<std::string>& globs,
                                                              const RemoveOptions& options) const {
  v1::RemoveProbesRequest request;
  CopyTo(globs, request.mutable_globs());
  request.set_force(options.force);
  request.set_if_exists(options.if_exists);
  ASSIGN_OR_RETURN(const auto response, connection_->Call(request));
  return FromWire(response.names());
}

absl::StatusOr<std::vector<EventInfo>> Client::ListEvents(
    const std::vector<std::string>& globs) const {
  v1::ListEventsRequest request;
  CopyTo(globs, request.mutable_globs());
  ASSIGN_OR_RETURN(const auto response, connection_->Call(request));
  return FromWire(response.events());
}

absl::StatusOr<std::vector<StreamInfo>> Client::ListStreams() const {
  ASSIGN_OR_RETURN(const auto response, connection_->Call(v1::ListStreamsRequest()));
  return FromWire(response.streams());
}

absl::Status Client::CancelStream(uint64_t id) const {
  v1::CancelStreamRequest request;
  request.set_id(id);
  return connection_->Call(request).status();
}

absl::StatusOr<Reloaded> Client::Reload() const {
  ASSIGN_OR_RETURN(const auto response, connection_->Call(v1::ReloadRequest()));
  return Reloaded{FromWire(response.added()), FromWire(response.changed()),
                  FromWire(response.removed()), FromWire(response.notes())};
}

absl::StatusOr<DaemonStatus> Client::GetStatus(std::chrono::milliseconds timeout) const {
  ASSIGN_OR_RETURN(const auto response, connection_->GetStatus(timeout));
  return FromWire(response);
}

absl::StatusOr<FunctionList> Client::ListFunctions(const Scope& scope,
                                                   const std::string& glob) const {
  v1::ListFunctionsRequest request;
  *request.mutable_scope() = ToWire(scope);
  request.set_glob(glob);
  ASSIGN_OR_RETURN(const auto response, connection_->Call(request));
  return FunctionList{response.file(), FromWire(response.functions())};
}

absl::StatusOr<LineList> Client::ListLines(const Scope& scope, const std::string& place) const {
  v1::ListLinesRequest request;
  *request.mutable_scope() = ToWire(scope);
  request.set_place(place);
  ASSIGN_OR_RETURN(const auto response, connection_->Call(request));
  return LineList{response.file(), FromWire(response.listings())};
}

absl::StatusOr<VariableList> Client::ListVariables(const Scope& scope,
                                                   const std::string& place) const {
  v1::ListVariablesRequest request;
  *request.mutable_scope() = ToWire(scope);
  request.set_place(place);
  ASSIGN_OR_RETURN(const auto response, connection_->Call(request));
  return VariableList{response.file(), FromWire(response.sites())};
}

void Client::Close() const { connection_->Close(); }

}  // namespace tracerd::client
