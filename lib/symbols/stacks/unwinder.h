// Turns captured stacks into named frames.

#pragma once

#include "lib/symbols/stacks/code_library.h"
#include "tracerd/internal/unwind.pb.h"
#include "tracerd/v1/stack.pb.h"

namespace tracerd::symbols {

// The table has one entry of `stack_index` for each sample. The question is the daemon's, and is
// trusted.
v1::StackTable UnwindStacks(const internal::StackQuestion& question, CodeLibrary& library);

}  // namespace tracerd::symbols
