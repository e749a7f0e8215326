// What the one for whom a spec is resolved may have of it. By default, everything.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/kernel/credentials.h"

namespace tracerd::resolver {

struct Rights {
  bool admin = true;  // only an admin's probe may take the kernel's unbounded strings
  bool kernel = true;
  bool any_target = true;  // otherwise no grant of a name makes its probes visible to others
  // Globs, of which the real path of the file must match one. None means any file.
  std::vector<std::string> paths;
  // Files are opened as this user, by a worker that serves nobody else, and no value is shown that
  // could be left over from another probe.
  std::optional<kernel::Credentials> confined;

  bool operator==(const Rights&) const = default;
};

}  // namespace tracerd::resolver
