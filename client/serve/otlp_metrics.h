// Families as OTLP metrics, which are cumulative.

#pragma once

#include <vector>

#include "client/serve/family.h"
#include "client/serve/otlp_common.h"

namespace tracerd::serve {

// Each daemon is a resource. No parcel is much above 256 KiB.
std::vector<Parcel> MetricParcels(const Families& families, const Pairs& declared_resource,
                                  client::Time now);

}  // namespace tracerd::serve
