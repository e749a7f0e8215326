// A daemon's metrics and health as families. docs/prometheus.md lists them.

#pragma once

#include <string>

#include "client/serve/family.h"
#include "tracerd/client/metric.h"

namespace tracerd::serve {

void AddHealth(const client::Health& health, const std::string& host, Families& families);

// Its values, and the account that says how far to trust them.
void AddMetric(const client::Metric& metric, const std::string& host, Families& families);

}  // namespace tracerd::serve
