// Files as the caller names them. The daemon has another working directory and another PATH.

#pragma once

#include <string>

#include "lib/base/status.h"

namespace tracerd::tracectl {

// Symbolic links stay, so that a probe follows a link that is pointed elsewhere.
absl::StatusOr<std::string> AbsolutePath(const std::string& path);

// The absolute path of the file that a shell would run for `name`.
absl::StatusOr<std::string> FindProgram(const std::string& name);

// Whether both paths lead to one regular file.
bool IsSameFile(const std::string& one, const std::string& other);

// The value of -x: a path, or else a program on PATH, or else a short name for the daemon to find.
absl::StatusOr<std::string> ResolveFile(const std::string& name);

// The value of -m: a path if it looks like one, and otherwise a module's name.
absl::StatusOr<std::string> ResolveModule(const std::string& name);

}  // namespace tracerd::tracectl
