// tracerd --check-config.

#pragma once

#include <string>

#include "daemon/config/config.h"

namespace tracerd::config {

// Loads the configuration, and resolves its probes without arming them. Needs no privilege. Gives
// the lines to print, among them what this machine cannot check.
absl::StatusOr<std::string> Check(const Source& source);

}  // namespace tracerd::config
