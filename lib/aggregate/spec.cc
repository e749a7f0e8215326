#include "lib/aggregate/spec.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <string>

#include "lib/base/clock.h"
#include "lib/base/text.h"

namespace tracerd::aggregate {
namespace {

constexpr size_t kMaxNameBytes = 256;
constexpr int64_t kLeastIntervalNs = 10 * kNsPerMs;
constexpr int64_t kLongestIntervalSeconds = int64_t{366} * 24 * 3600;

absl::Status NormalizeName(std::string& name, std::set<std::string>& seen) {
  if (name.starts_with('$')) name.erase(0, 1);
  if (name.empty() || name.size() > kMaxNameBytes) {
    return BadAggregation(fmt::format("a field's name must have 1 to {} bytes", kMaxNameBytes));
  }
  return seen.insert(name).second ? absl::OkStatus()
                                  : BadAggregation(Quoted(name) + " is named twice");
}

absl::Status CheckBuckets(const v1::Measure& measure) {
  const auto& bounds = measure.buckets();
  if (bounds.size() > kMaxBuckets) {
    return LimitExceeded(fmt::format("a histogram can have up to {} buckets", kMaxBuckets));
  }
  if (!bounds.empty() && !measure.histogram()) {
    return BadAggregation(Quoted(measure.field()) + " has buckets, and is not a histogram");
  }
  if (!std::ranges::all_of(bounds, [](double bound) { return std::isfinite(bound); }) ||
      std::adjacent_find(bounds.begin(), bounds.end(), std::greater_equal<>()) != bounds.end()) {
    return BadAggregation("the buckets of " + Quoted(measure.field()) +
                          " must be finite, and each above the one before");
  }
  return absl::OkStatus();
}

absl::Status CheckLimits(const v1::Aggregation& aggregation) {
  if (aggregation.by_size() > kMaxKeyParts) {
    return LimitExceeded(fmt::format("events can be grouped by up to {} names", kMaxKeyParts));
  }
  if (aggregation.measures_size() > kMaxMeasures) {
    return LimitExceeded(fmt::format("up to {} fields can be measured", kMaxMeasures));
  }
  if (aggregation.quantiles_size() > kMaxQuantiles) {
    return LimitExceeded(fmt::format("there can be up to {} quantiles", kMaxQuantiles));
  }
  if (aggregation.max_keys() > kMaxKeys) {
    return LimitExceeded(fmt::format("a result can have up to {} keys", kMaxKeys));
  }
  const int64_t seconds = aggregation.interval().seconds();
  if (aggregation.has_interval() && (seconds < 0 || seconds > kLongestIntervalSeconds ||
                                     IntervalNs(aggregation) < kLeastIntervalNs)) {
    return BadAggregation("the interval must be from 10 ms to a year");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status BadAggregation(std::string_view message) {
  return InvalidArgument("BAD_AGGREGATION", message);
}

absl::Status Normalize(v1::Aggregation& aggregation) {
  RETURN_IF_ERROR(CheckLimits(aggregation));
  std::set<std::string> names;
  for (std::string& name : *aggregation.mutable_by()) RETURN_IF_ERROR(NormalizeName(name, names));
  names.clear();
  for (v1::Measure& measure : *aggregation.mutable_measures()) {
    RETURN_IF_ERROR(NormalizeName(*measure.mutable_field(), names));
    RETURN_IF_ERROR(CheckBuckets(measure));
  }
  auto& quantiles = *aggregation.mutable_quantiles();
  for (const double quantile : quantiles) {
    if (quantile >= 0 && quantile <= 1) continue;
    return BadAggregation(fmt::format("a quantile is from 0 to 1, which {} is not", quantile));
  }
  if (quantiles.empty()) {
    for (const double quantile : {0.5, 0.9, 0.99}) quantiles.Add(quantile);
  }
  std::sort(quantiles.begin(), quantiles.end());
  quantiles.erase(std::unique(quantiles.begin(), quantiles.end()), quantiles.end());
  if (aggregation.max_keys() == 0) aggregation.set_max_keys(kDefaultKeys);
  return absl::OkStatus();
}

int64_t IntervalNs(const v1::Aggregation& aggregation) {
  return aggregation.interval().seconds() * static_cast<int64_t>(kNsPerSecond) +
         aggregation.interval().nanos();
}

// Room for the values of each key and field to span about 30 powers of two.
uint64_t MemoryLimit(const v1::Aggregation& aggregation) {
  const uint64_t keys = aggregation.by().empty() ? 1 : aggregation.max_keys();
  const uint64_t each = (2 + 16 * static_cast<uint64_t>(aggregation.measures_size())) << 10;
  return std::clamp(keys * each, uint64_t{4} << 20, uint64_t{256} << 20);
}

std::vector<double> DefaultBuckets(bool is_duration) {
  std::vector<double> bounds;
  if (is_duration) {
    for (uint64_t ns = 1000; ns < 100 * kNsPerSecond; ns *= 10) {
      for (const uint64_t times : {1, 2, 5}) bounds.push_back(static_cast<double>(times * ns));
    }
    bounds.push_back(100.0 * kNsPerSecond);
    return bounds;
  }
  bounds.push_back(0);
  for (int power = 0; power <= 32; ++power) bounds.push_back(std::ldexp(1, power));
  return bounds;
}

}  // namespace tracerd::aggregate
