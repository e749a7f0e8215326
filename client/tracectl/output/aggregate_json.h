// The JSON record of an aggregate.

#pragma once

#include "client/tracectl/output/json.h"
#include "tracerd/client/aggregate.h"

namespace tracerd::tracectl {

// {"type":"aggregate",...}. With `int64_as_string`, integer keys, sums, minima and maxima are
// strings. Counts are always numbers.
JsonObject Record(const client::Aggregate& aggregate, bool int64_as_string = false);

}  // namespace tracerd::tracectl
