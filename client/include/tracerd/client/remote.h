// How to reach a daemon over mutual TLS.

#pragma once

#include <chrono>
#include <string>

#include "absl/status/status.h"

namespace tracerd::client {

struct Remote {
  std::string address;  // HOST:PORT, or [IPv6]:PORT
  // PEM files, which are read once.
  std::string ca_file;  // what the daemon's certificate must be signed by
  std::string cert_file;
  std::string key_file;
  bool compress = false;  // have the daemon compress streams
  std::chrono::milliseconds connect_timeout = std::chrono::seconds(5);
  // How long the daemon keeps a stream whose connection broke, and how long a stream tries to
  // reach the daemon again.
  std::chrono::nanoseconds linger = std::chrono::seconds(30);
  std::chrono::nanoseconds retry_for = std::chrono::minutes(5);
};

// Fails with the reason BAD_ADDRESS unless it has the form of Remote::address.
absl::Status CheckAddress(const std::string& address);

// Stops gRPC, in the whole process, from writing each failed handshake to standard error, unless
// $GRPC_VERBOSITY is set.
void SilenceGrpc();

}  // namespace tracerd::client
