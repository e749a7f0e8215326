// The course of `agg` and `latency`: from a command line to results, live or of recordings.

#pragma once

#include <vector>

#include "client/tracectl/agg/options.h"
#include "client/tracectl/options.h"

namespace tracerd::tracectl {

struct AggregateSettings {
  StreamSettings stream;
  client::Aggregation aggregation;
  AggregateView view;
};

std::vector<Option> AggregateVerbOptions(AggregateSettings& settings);

// `words` are specs or events, or with -i the names of recorded events.
absl::StatusOr<int> RunAggregation(const Invocation& invocation, AggregateSettings& settings,
                                   const std::vector<std::string>& words);

}  // namespace tracerd::tracectl
