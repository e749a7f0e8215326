#include "client/tracectl/connect.h"

#include "client/tracectl/hosts.h"
#include "client/tracectl/paths.h"
#include "lib/base/fd.h"

namespace tracerd::tracectl {
namespace {

// The tracerd that was built or installed with this tracectl, or else the one on PATH.
std::string DaemonProgram() {
  const std::string self = ReadLink("/proc/self/exe").value_or("");
  return FindProgram(self.substr(0, self.rfind('/') + 1) + "tracerd").value_or("tracerd");
}

}  // namespace

absl::StatusOr<client::Client> Connect(const Invocation& invocation, Needs needs) {
  if (!invocation.hosts.empty()) {
    ASSIGN_OR_RETURN(const std::vector<client::Client> clients, RemoteClients(invocation));
    return clients[0];
  }
  auto running =
      client::Client::Connect(invocation.socket.value_or(std::string(client::kDefaultSocket)));
  if (running.ok() || invocation.socket || needs == Needs::kRunningDaemon) return running;
  // A user who may not reach root's daemon can still read their own files with a private one.
  return StartPrivateDaemon();
}

absl::StatusOr<std::vector<client::Client>> ConnectAll(const Invocation& invocation, Needs needs) {
  if (!invocation.hosts.empty()) return RemoteClients(invocation);
  ASSIGN_OR_RETURN(client::Client client, Connect(invocation, needs));
  return std::vector{std::move(client)};
}

absl::StatusOr<client::Client> StartPrivateDaemon() {
  return client::Client::StartPrivate(DaemonProgram());
}

}  // namespace tracerd::tracectl
