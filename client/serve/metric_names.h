// The names of a metric's series and labels, by Prometheus's conventions.

#pragma once

#include <string>
#include <vector>

#include "tracerd/client/aggregate.h"

namespace tracerd::serve {

// What all the names of that metric begin with: "httpGet_total" gives "http_get".
std::string Stem(const std::string& metric);

// Such as "http_get_duration_seconds", for one of the metric's `measures`.
std::string MeasureName(const std::string& metric, const std::vector<client::Measure>& measures,
                        size_t index);

// One for each of `by`. None is reserved, and no two are the same.
std::vector<std::string> LabelNames(const std::vector<std::string>& by);

// Valid UTF-8 with no control character.
std::string LabelValue(const client::KeyPart& part);

}  // namespace tracerd::serve
