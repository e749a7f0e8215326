// Turns the functions that `latency` is given into what `agg` takes.

#pragma once

#include <string>
#include <vector>

#include "client/tracectl/agg/run.h"

namespace tracerd::tracectl {

// Gives the specs that time these functions, or the events that have timed them. The specs capture
// the fields that the aggregation names, where `by` may have NAME=EXPRESSION. Several functions are
// told apart by `probe`.
absl::StatusOr<std::vector<std::string>> TimeFunctions(const std::vector<std::string>& functions,
                                                       AggregateSettings& settings);

}  // namespace tracerd::tracectl
