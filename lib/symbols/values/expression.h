// Evaluates an argument's expression at one site, to the object that it names.

#pragma once

#include "lib/base/status.h"
#include "lib/spec/argument.h"
#include "lib/symbols/values/scope.h"

namespace tracerd::symbols::values {

// Not for `$comm`, `$duration`, `$params` and `$vars`, which name no one object.
absl::StatusOr<Object> Evaluate(Scope& scope, const spec::Expression& expression);

// The value of an index or a length.
absl::StatusOr<Term> EvaluateInteger(Scope& scope, const spec::Expression& expression);

}  // namespace tracerd::symbols::values
