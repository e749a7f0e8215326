// The fields and buckets of an aggregation, as people write them in options and configuration.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lib/base/status.h"

namespace tracerd {

struct MeasuredField {
  std::string name;
  uint64_t unit_ns = 0;  // if it is declared to be a duration
};

// "size", or "elapsed:us" for a plain number that is a duration in ns, us, ms or s.
absl::StatusOr<MeasuredField> ParseMeasuredField(std::string_view text);

// "-1.5", "4KiB", or "10ms", which gives nanoseconds.
absl::StatusOr<double> ParseBucketBound(std::string_view text);

}  // namespace tracerd
