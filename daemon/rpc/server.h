// Serves the API over gRPC, on Unix connections that the caller has accepted, and over TLS.

#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace tracerd::rpc {

class Backend;

class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(Backend& backend);

  // Gives the calls in progress a moment to finish, and then cancels them.
  virtual ~Server() = default;

  // `connection` is a Unix socket.
  virtual void Serve(UniqueFd connection) = 0;

  // Serves mutual TLS too, with the files in `tls_dir`, which it reads again when they change.
  // Gives the address, in which a port of 0 has become a real one.
  virtual absl::StatusOr<std::string> Listen(const std::string& address, const std::string& tls_dir,
                                             uint64_t keepalive_ns) = 0;
};

}  // namespace tracerd::rpc
