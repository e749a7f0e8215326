// What the stack of a wait says: who wanted the lock, and what kind of lock it is.

#pragma once

#include <cstdint>
#include <string_view>

#include "tracerd/client/stack.h"

namespace tracerd::tracectl {

struct Waiter {
  const client::Frame* caller = nullptr;  // the first outside the lock's own code, if there is one
  std::string_view kind;                  // only of a futex
};

// `stack` may be null.
Waiter KernelWaiter(const client::Stack* stack);
Waiter FutexWaiter(const client::Stack* stack);

// From the flags of lock:contention_begin, such as "mutex" or "rwsem:write".
std::string_view KernelLockKind(uint64_t flags);

bool Spins(std::string_view kind);

// Whether a thread waits there for something to happen, and not for a lock.
bool IsCondition(std::string_view kind);

}  // namespace tracerd::tracectl
