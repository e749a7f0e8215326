// Choosing the daemon that serves a verb.

#pragma once

#include <cstdint>
#include <vector>

#include "client/tracectl/verb.h"
#include "tracerd/client/client.h"

namespace tracerd::tracectl {

enum class Needs : uint8_t {
  kRunningDaemon,  // the verb reads or changes lasting state
  kAnyDaemon,      // a private one will do, if no socket was named and none is running
};

// Of several hosts, the first.
absl::StatusOr<client::Client> Connect(const Invocation& invocation, Needs needs);

// One for each host, or else the one on this machine.
absl::StatusOr<std::vector<client::Client>> ConnectAll(const Invocation& invocation, Needs needs);

absl::StatusOr<client::Client> StartPrivateDaemon();

}  // namespace tracerd::tracectl
