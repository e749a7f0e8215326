// This machine's processes, for the page to choose a target from.

#pragma once

#include <vector>

#include "client/tracectl/output/json.h"
#include "lib/base/status.h"

namespace tracerd::serve {

// By pid, without the kernel's threads. It has no command lines, since those may hold secrets.
absl::StatusOr<std::vector<tracectl::JsonObject>> ProcessRecords();

}  // namespace tracerd::serve
