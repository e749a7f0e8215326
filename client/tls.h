// What gRPC does not say about TLS: which file is wrong, and why a handshake fails.

#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "lib/base/status.h"
#include "tracerd/client/remote.h"

namespace tracerd::client::internal {

// The reason of the error that says that the host is up, and nothing listens at the port.
inline constexpr std::string_view kRefusedReason = "NO_DAEMON";

struct TlsPeer {
  Remote remote;
  std::string host;  // without brackets
  std::string port;
  // The contents of the files.
  std::string ca;
  std::string certificate;
  std::string key;
};

// Checks the address and the files.
absl::StatusOr<TlsPeer> LoadTlsPeer(const Remote& remote);

// Shakes hands with the peer, and says what went wrong. OK if nothing did.
absl::Status Diagnose(const TlsPeer& peer, std::chrono::milliseconds timeout);

absl::Status NoAnswer(const TlsPeer& peer);

}  // namespace tracerd::client::internal
