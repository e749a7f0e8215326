// The tables of a configuration that declare things. Their errors go to the table.

#pragma once

#include <vector>

#include "daemon/config/config.h"
#include "daemon/config/table.h"

namespace tracerd::config {

std::vector<probes::Declaration> ReadProbes(Table& table);
recorders::Declaration ReadRecorder(Table& table);
metrics::Declaration ReadMetric(Table& table);

// The keys that those two have in common.
v1::SubscribeRequest ReadSubscription(Table& table);

// Adds to `policy`. Returns whether the table says anything about own_processes.
bool ReadAccess(Table& table, access::Policy& policy);

}  // namespace tracerd::config
