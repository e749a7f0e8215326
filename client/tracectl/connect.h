// Choosing the daemon that serves a verb.

#pragma once

#include <cstdint>

#include "client/tracectl/verb.h"
#include "tracerd/client/client.h"

namespace tracerd::tracectl {

enum class Needs : uint8_t {
  kRunningDaemon,  // the verb reads or changes lasting state
  kAnyDaemon,      // a private one will do, if no socket was named and none is running
};

absl::StatusOr<client::Client> Connect(const Invocation& invocation, Needs needs);

}  // namespace tracerd::tracectl
