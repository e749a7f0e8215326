// The sites at which a function's calls begin, chosen so that one call gives one hit.

#pragma once

#include <span>

#include "lib/symbols/places/functions.h"
#include "lib/symbols/places/placement.h"

namespace tracerd::symbols {

// `role` is SITE_ROLE_HIT, or SITE_ROLE_ENTRY in a return probe.
void PlaceEntry(SiteAdder& adder, const CodeCopy& copy, internal::SiteRole role);

// Every copy of one function, inlined and partial ones too.
void PlaceEntries(SiteAdder& adder, std::span<const CodeCopy> copies);

// The instruction at which a call of the function is cheapest to catch, with nothing changed yet.
const arch::Instruction* FirstUsefulInstruction(Program& program, const FunctionCode& code,
                                                uint64_t entry);

}  // namespace tracerd::symbols
