// The subscription that a command line asks for.

#pragma once

#include "client/tracectl/command.h"
#include "client/tracectl/options.h"

namespace tracerd::tracectl {

// Directly, or as units, containers or pods.
bool NamesCgroups(const client::Target& target);

absl::Status CheckTarget(const StreamSettings& settings);

// Whether a command is the target. Otherwise it only says how long to trace.
bool TracesCommand(const StreamSettings& settings);

// With the target's processes, or `command`, as the place to look for specs. It may be null.
client::Subscription MakeSubscription(const StreamSettings& settings, const Command* command);

}  // namespace tracerd::tracectl
