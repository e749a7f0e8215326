// One field has one type, though copies of the code, such as a template's instances, may differ.

#pragma once

#include <optional>

#include "lib/symbols/values/value.h"

namespace tracerd::symbols::values {

// A type that holds the values of both, if there is one.
std::optional<v1::Type> CommonType(const v1::Type& first, const v1::Type& second);

// The value as one of `type`, which is missing if that cannot hold it.
Value Conform(Graph& graph, Value value, const v1::Type& type);

}  // namespace tracerd::symbols::values
