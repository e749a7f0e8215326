// `$call`: all that a call tree needs of an entry or a return, whatever the function is like.

#pragma once

#include <span>
#include <vector>

#include "lib/symbols/values/fields.h"
#include "lib/symbols/values/value.h"

namespace tracerd::symbols::values {

// The struct that tells which call an event belongs to. docs/calls.md describes its members.
Value CallValue(Scope& scope);

// The fields that come with it: the parameters at an entry, and the result at a return. What the
// function lacks, or nothing describes, is left out.
absl::StatusOr<std::vector<FieldRequest>> FieldsOfCall(Program& program,
                                                       std::span<const ProbeSite> sites,
                                                       bool returns);

}  // namespace tracerd::symbols::values
