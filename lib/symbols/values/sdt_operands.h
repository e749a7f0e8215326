// The operands of an SDT marker, which its note spells as the assembler does: "-4@8(%rsp,%rax,4)".

#pragma once

#include <string_view>
#include <vector>

#include "lib/symbols/values/frame.h"
#include "lib/symbols/values/location.h"

namespace tracerd::symbols::values {

// One that is not understood is missing.
std::vector<Object> SdtOperands(const Frame& frame, std::string_view operands);

}  // namespace tracerd::symbols::values
