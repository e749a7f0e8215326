// What an aggregation asks for: its limits and its defaults.

#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "lib/base/status.h"
#include "tracerd/v1/aggregate.pb.h"

namespace tracerd::aggregate {

inline constexpr int kMaxKeyParts = 8;
inline constexpr int kMaxMeasures = 16;
inline constexpr int kMaxQuantiles = 16;
inline constexpr int kMaxBuckets = 160;
inline constexpr uint32_t kDefaultKeys = 1000;
inline constexpr uint32_t kMaxKeys = 100'000;

absl::Status BadAggregation(std::string_view message);

// Checks what can be checked without the events, and fills in the defaults but for the buckets,
// which depend on the field. Names lose a leading '$'.
absl::Status Normalize(v1::Aggregation& aggregation);

// Of a normalized aggregation. Zero if it has no interval.
int64_t IntervalNs(const v1::Aggregation& aggregation);

// The memory that the series of a normalized aggregation may take.
uint64_t MemoryLimit(const v1::Aggregation& aggregation);

std::vector<double> DefaultBuckets(bool is_duration);

}  // namespace tracerd::aggregate
