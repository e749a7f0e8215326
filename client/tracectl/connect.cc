#include "client/tracectl/connect.h"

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
  auto running =
      client::Client::Connect(invocation.socket.value_or(std::string(client::kDefaultSocket)));
  if (running.ok() || invocation.socket || needs == Needs::kRunningDaemon) return running;
  // A user who may not reach root's daemon can still read their own files with a private one.
  return client::Client::StartPrivate(DaemonProgram());
}

}  // namespace tracerd::tracectl
