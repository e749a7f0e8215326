// What a call does to its thread's descriptors and working directory.

#pragma once

#include <cstdint>

#include "daemon/syscalls/tasks.h"

namespace tracerd::syscalls {

// Sets `out` to the file that an operand of the call names. Returns false if that is not known.
bool ResolveOperand(const Call& call, Operand operand, Description& out);

// Whether the call, which has returned, gave a descriptor.
bool ReturnsDescriptor(const Call& call);

// These two are for `thread.call`, which has a signature.
void ApplyEntry(Thread& thread);
void ApplyExit(Tasks& tasks, Thread& thread);

void ApplyExec(Tasks& tasks, Thread& thread, uint64_t time_ns);

}  // namespace tracerd::syscalls
