#include "daemon/rpc/peers.h"

#include <netinet/in.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <algorithm>

#include "daemon/kernel/users.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::rpc {

bool Peers::Introduce(int fd) {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) return false;
  access::Peer peer{.login = kernel::LoginUser(credentials.pid, credentials.uid),
                    .pid = static_cast<uint32_t>(credentials.pid)};
  peer.identity.set_name("user:" + kernel::UserName(credentials.uid));
  peer.identity.set_uid(credentials.uid);
  peer.identity.set_gid(credentials.gid);
  for (const uint32_t group : kernel::PeerGroups(fd)) peer.identity.add_groups(group);

  const auto is_sibling = [&](const auto& other) {
    return other.second.peer.identity.uid() == credentials.uid;
  };
  const std::scoped_lock lock(mutex_);
  connections_.erase(fd);
  if (credentials.uid != 0 &&
      std::ranges::count_if(connections_, is_sibling) >= std::ptrdiff_t{kMaxConnections}) {
    std::erase_if(connections_, [](const auto& one) {
      return !kernel::StampOf(one.first).SameInode(one.second.socket);
    });
    if (std::ranges::count_if(connections_, is_sibling) >= std::ptrdiff_t{kMaxConnections}) {
      spdlog::debug("{} has the limit of {} connections", Printable(peer.identity.name()),
                    kMaxConnections);
      return false;
    }
  }
  connections_[fd] = {std::move(peer), kernel::StampOf(fd)};
  return true;
}

std::optional<access::Peer> Peers::Find(int fd) const {
  const std::scoped_lock lock(mutex_);
  const auto found = connections_.find(fd);
  return found != connections_.end() ? std::optional(found->second.peer) : std::nullopt;
}

void Peers::CutConnections() const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [fd, connection] : connections_) {
    if (kernel::StampOf(fd).SameInode(connection.socket)) shutdown(fd, SHUT_RDWR);
  }
}

void CutConnectionsTo(int port) {
  for (const std::string& name :
       ListDirectory("/proc/self/fd").value_or(std::vector<std::string>())) {
    const int fd = ParseInteger<int>(name).value_or(-1);
    sockaddr_in6 address{};  // an IPv4 address has its port in the same place
    socklen_t size = sizeof address;
    if (getsockname(fd, reinterpret_cast<sockaddr*>(&address), &size) == 0 &&
        (address.sin6_family == AF_INET || address.sin6_family == AF_INET6) &&
        ntohs(address.sin6_port) == port) {
      shutdown(fd, SHUT_RDWR);
    }
  }
}

}  // namespace tracerd::rpc
