// Serves the API over gRPC, on connections that the caller has accepted.

#pragma once

#include <memory>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace tracerd::rpc {

class Backend;

class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(Backend& backend);

  // Gives the calls in progress a moment to finish, and then cancels them.
  virtual ~Server() = default;

  // `connection` is a Unix socket. Only root, the daemon's own user and kGroup get any call
  // through.
  virtual void Serve(UniqueFd connection) = 0;
};

}  // namespace tracerd::rpc
