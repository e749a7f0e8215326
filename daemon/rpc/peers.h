// Who is at the other end of each Unix connection.

#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "daemon/access/gate.h"
#include "daemon/kernel/file_version.h"

namespace tracerd::rpc {

// For each user but root.
inline constexpr size_t kMaxConnections = 512;

// Thread-safe. gRPC names a peer by its descriptor, and keeps that open while any call of it lasts,
// so a number is given to a new connection only when the old one can ask for nothing more.
class Peers {
 public:
  // False if the connection is to be refused.
  bool Introduce(int fd);

  std::optional<access::Peer> Find(int fd) const;

  void CutConnections() const;

 private:
  struct Connection {
    access::Peer peer;
    kernel::FileStamp socket;  // which gRPC may have closed
  };

  mutable std::mutex mutex_;
  std::map<int, Connection> connections_;
};

// Shuts down this process's TCP connections that came in on a port.
void CutConnectionsTo(int port);

}  // namespace tracerd::rpc
