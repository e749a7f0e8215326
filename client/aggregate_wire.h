// Aggregations and their results, between the API's messages and the library's plain structs.

#pragma once

#include "tracerd/client/aggregate.h"
#include "tracerd/v1/aggregate.pb.h"

namespace tracerd::client::internal {

v1::Aggregation ToWire(const Aggregation& aggregation);
v1::Aggregate ToWire(const Aggregate& aggregate);

Aggregation FromWire(const v1::Aggregation& wire);
// Makes the sizes of its lists fit each other, whatever the daemon sent.
Aggregate FromWire(const v1::Aggregate& wire);

}  // namespace tracerd::client::internal
