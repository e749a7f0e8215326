// Files as the caller names them. The daemon has another working directory and another PATH.

#pragma once

#include <string>

#include "lib/base/status.h"
#include "tracerd/client/probe.h"

namespace tracerd::tracectl {

// Symbolic links stay, so that a probe follows a link that is pointed elsewhere.
absl::StatusOr<std::string> AbsolutePath(const std::string& path);

// The absolute path of the file that a shell would run for `name`.
absl::StatusOr<std::string> FindProgram(const std::string& name);

// Whether both paths lead to one regular file.
bool IsSameFile(const std::string& one, const std::string& other);

// Turns the files that the options gave into what the daemon needs. A remote daemon's are left as
// they are, and so is a bare name that is to be found among a cgroup's programs.
absl::Status Locate(client::Scope& scope, bool is_remote, bool in_cgroup);

}  // namespace tracerd::tracectl
