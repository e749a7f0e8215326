#include "client/unix_socket.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>

#include "lib/base/text.h"

namespace tracerd::client::internal {
namespace {

absl::Status NoDaemon(const std::string& path, const std::string& cause) {
  return Error(absl::StatusCode::kUnavailable, "NO_DAEMON",
               "no tracerd is listening at " + Quoted(path) + ": " + cause +
                   "\n  start tracerd, or name its socket with --socket or TRACECTL_SOCKET");
}

absl::Status ConnectError(const std::string& path, int error) {
  if (error == ENOENT || error == ENOTDIR) return NoDaemon(path, "there is no such socket");
  if (error == ECONNREFUSED) return NoDaemon(path, "the connection was refused");
  const absl::Status status = ErrnoError(error, "cannot connect to tracerd at " + Quoted(path));
  if (!absl::IsPermissionDenied(status)) return status;
  return Error(status.code(), ReasonOf(status),
               MessageOf(status) + "\n  join the socket's group, or try sudo");
}

}  // namespace

absl::StatusOr<UniqueFd> ConnectUnixSocket(const std::string& path) {
  const UniqueFd file(open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat about {};
  if (!file.valid() || fstat(file.get(), &about) != 0) return ConnectError(path, errno);
  if (!S_ISSOCK(about.st_mode)) return NoDaemon(path, "that is not a socket");

  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string name = path.size() < sizeof address.sun_path ? path : PathOfFd(file.get());
  name.copy(address.sun_path, name.size());
  UniqueFd connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!connection.valid()) return ConnectError(path, errno);
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  if (TEMP_FAILURE_RETRY(connect(connection.get(), generic, sizeof address)) != 0) {
    return ConnectError(path, errno);
  }
  return connection;
}

}  // namespace tracerd::client::internal
