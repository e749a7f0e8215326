// Connecting to a daemon's socket.
//
// The library connects by itself and hands gRPC the descriptor. That way an error has its errno,
// a path needs no escaping as a URI, and no proxy setting applies.

#pragma once

#include <string>

#include "lib/base/fd.h"

namespace tracerd::client::internal {

absl::StatusOr<UniqueFd> ConnectUnixSocket(const std::string& path);

}  // namespace tracerd::client::internal
