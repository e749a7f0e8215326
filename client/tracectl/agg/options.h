// The options that say what to aggregate, and how to show it.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/tracectl/verb.h"
#include "tracerd/client/aggregate.h"

namespace tracerd::tracectl {

// --by, --value, --histogram, --buckets, --quantiles and --max-keys. --buckets is for every
// --histogram, whichever comes first.
std::vector<Option> AggregationOptions(client::Aggregation& aggregation);

// --interval and --cumulative.
std::vector<Option> IntervalOptions(client::Aggregation& aggregation);

struct AggregateView {
  std::string sort = "count";
  uint64_t limit = 0;  // 0 for all
};

// --sort and --limit.
std::vector<Option> ViewOptions(AggregateView& view);

}  // namespace tracerd::tracectl
