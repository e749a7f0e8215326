// A profile in the form from which the page builds its flame graph.

#pragma once

#include "client/profile/profile.h"
#include "client/tracectl/output/json.h"

namespace tracerd::web {

// Each node is followed by its descendants, and gives its name as a position in `names`. The roots
// are the events, and under those are the names of threads.
tracectl::JsonObject FlameJson(const profile::Profile& profile);

}  // namespace tracerd::web
