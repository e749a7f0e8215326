// Optimisers stop computing a result that every caller ignores, and the debug data still lists it.
//
// gcc does so in its `.isra` copies, and clang in any function of which it sees all callers. The
// result of such a function is only believed if some caller is seen to use it.

#pragma once

#include <string_view>

#include "lib/symbols/values/program.h"

namespace tracerd::symbols::values {

// `function` is a DW_TAG_subprogram with code, whose result belongs in %rax.
bool MayHaveDroppedResult(Program& program, Dwarf_Die function, std::string_view symbol);

}  // namespace tracerd::symbols::values
