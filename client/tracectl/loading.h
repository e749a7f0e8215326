// Lets the loader map a command's files before it is traced. Only then has a variable an address.

#pragma once

#include <sys/types.h>

#include <functional>

#include "lib/base/status.h"
#include "tracerd/client/subscription.h"

namespace tracerd::tracectl {

// Whether it has a breakpoint by name, such as "mem:counter".
bool WatchesVariable(const client::Subscription& wanted);

// Calls `exec`, after which the child `pid` has begun its program, and holds that with ptrace at
// its entry point. It dies with us until the same thread calls LetRun(). If it has ended, it is
// left unreaped.
absl::Status HoldAtEntry(pid_t pid, const std::function<void()>& exec);

void LetRun(pid_t pid);

}  // namespace tracerd::tracectl
