// How a child of the daemon gives up what it does not need.

#pragma once

#include <sys/types.h>

#include "lib/base/status.h"

namespace tracerd::resolver {

inline constexpr uid_t kNobody = 65534;

// Becomes `nobody` if this is root, drops every capability, and can never regain any.
absl::Status DropPrivilege();

// Returns a new descriptor for reading, or a negated errno.
using OpenHandler = int (*)(const char* path);

// Leaves this process, which has one thread, only the system calls that use memory and the
// descriptors that it has. Each open() is passed to `handler`, which is how libraries that open
// files by path get them from the daemon.
absl::Status RestrictSystemCalls(OpenHandler handler);

}  // namespace tracerd::resolver
