// A metric, for people and as JSON.

#pragma once

#include <string>

#include "client/tracectl/output/json.h"
#include "tracerd/client/metric.h"

namespace tracerd::tracectl {

// Its definition, as indented lines.
std::string DescribeMetric(const client::Metric& metric);

// With its values, if it has them, as the record of an aggregate under "values".
JsonObject MetricRecord(const client::Metric& metric, bool quote_int64 = false);

}  // namespace tracerd::tracectl
