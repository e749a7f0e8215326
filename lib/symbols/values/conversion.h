// The value of a whole argument at one site: its expression, shown as its `:TYPE` asks.

#pragma once

#include "lib/base/status.h"
#include "lib/spec/argument.h"
#include "lib/symbols/values/scope.h"
#include "lib/symbols/values/value.h"

namespace tracerd::symbols::values {

// Not for `$params` and `$vars`. `$duration` is missing, since only the daemon can supply it.
absl::StatusOr<Value> ValueOfArgument(Scope& scope, const spec::Argument& argument);

}  // namespace tracerd::symbols::values
