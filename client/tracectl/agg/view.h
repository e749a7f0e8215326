// A result as a person reads it: in the chosen order, as a table and bars.

#pragma once

#include <cstddef>
#include <string>

#include "client/tracectl/agg/options.h"
#include "tracerd/client/aggregate.h"

namespace tracerd::tracectl {

// Sorts the series and applies the limit, which spares the overflow key. Returns how many it left
// out.
size_t Arrange(const AggregateView& view, client::Aggregate& aggregate);

// Printable lines.
std::string DrawAggregate(const client::Aggregate& aggregate, size_t omitted);

}  // namespace tracerd::tracectl
