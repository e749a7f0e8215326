// What a daemon says of itself, its streams and its events, as JSON records.

#pragma once

#include <string_view>

#include "client/tracectl/output/json.h"
#include "tracerd/client/daemon.h"
#include "tracerd/client/probe.h"

namespace tracerd::tracectl {

// "armed", "throttled" or "detached".
std::string_view StateOf(const client::StreamInfo& stream);

JsonObject StatusRecord(const client::DaemonStatus& status);
JsonObject StreamRecord(const client::StreamInfo& stream);
JsonObject EventRecord(const client::EventInfo& event);

}  // namespace tracerd::tracectl
