// Decides where a uretprobe is harmless.
//
// A uretprobe replaces the return address on the stack. That kills a program that looks at the
// address before the function returns: to throw an exception, to move or switch stacks, or to
// return twice. So a function qualifies only if everything that it can run is known not to.

#pragma once

#include <string_view>

#include "lib/symbols/places/program.h"

namespace tracerd::symbols {

// False if even a signal handler or the runtime could look at return addresses.
bool MayUseUretprobes(Program& program);

// Whether a function of the C library always returns plainly, and calls nothing of the program's.
bool ReturnsPlainly(std::string_view import);

bool ReturnsPlainly(Program& program, const FunctionCode& code);

}  // namespace tracerd::symbols
