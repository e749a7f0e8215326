// An event's task as `trace` writes it, for verbs that lay out their own lines.

#pragma once

#include <string>

#include "client/tracectl/output/json.h"
#include "tracerd/client/event.h"

namespace tracerd::tracectl {

// The host, the name and the ids, up to the "[" before the CPU.
std::string TaskHead(const client::Task& task);

// What --with asked for, and the end of the line.
std::string TaskTail(const client::Task& task);

// The keys from "host" or "pid" on.
JsonObject TaskJson(const client::Task& task);

}  // namespace tracerd::tracectl
