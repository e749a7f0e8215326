// Counts, sums, quantiles and histograms of a stream's events: what to ask for, and the results.

#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "tracerd/client/schema.h"
#include "tracerd/client/time.h"

namespace tracerd::client {

// A numeric field of which to take statistics.
struct Measure {
  std::string field;       // named as in a filter
  bool histogram = false;  // also count its values in buckets
  // Rising upper bounds, in nanoseconds for a duration. None means the fixed defaults.
  std::vector<double> buckets;
  // In a request, declares a plain number to be a duration in units of so many nanoseconds. In a
  // result, 1 says that the figures are nanoseconds, and 0 that they are not a duration.
  uint64_t unit_ns = 0;
};

// Makes a stream give Aggregates instead of Batches.
struct Aggregation {
  // Fields, or "probe", "pid", "tid", "comm", "cpu" and the names of the details.
  std::vector<std::string> by;
  std::vector<Measure> measures;                     // with none, events are only counted
  std::vector<double> quantiles;                     // none means 0.5, 0.9 and 0.99
  std::optional<std::chrono::nanoseconds> interval;  // unset for one result, at the end
  bool cumulative = false;  // each result covers all the time since the stream began
  uint32_t max_keys = 0;    // the rest is summed under the overflow key; 0 for 1,000
  bool sketches = false;    // fill Statistics::sketch, which Sum() needs for quantiles
};

// The value of one of the names that events are grouped by.
struct KeyPart {
  // Enumerators, flags, symbols and pointers are text. Text need not be UTF-8.
  std::variant<std::monostate, int64_t, uint64_t, bool, double, std::string> value;
  MissingReason missing = MissingReason::kNone;  // why there is no value
  bool truncated = false;
};

// "12", "true", the text itself, or "<missing:null_pointer>".
std::string Text(const KeyPart& part);

// A sum, or one of a field's values.
struct Figure {
  double value = 0;
  std::string exact;  // all its decimal digits, if the field is an integer
};

// One field's values in one series.
struct Statistics {
  uint64_t count = 0;    // events that had a value
  uint64_t missing = 0;  // events in which the field was missing, or not a finite number
  Figure sum;
  std::optional<Figure> min;
  std::optional<Figure> max;
  std::vector<double> quantiles;  // for Aggregate::quantiles, within 1%; empty without a value
  // With a histogram, the values above the previous bound and at most each of Measure::buckets,
  // and then those above all bounds.
  std::vector<uint64_t> bucket_counts;
  std::vector<std::pair<int32_t, uint64_t>> sketch;  // bins and their counts, if asked for
};

// The events that have one key.
struct Series {
  std::vector<KeyPart> key;  // one for each of Aggregate::by; empty for the overflow key
  bool overflow = false;     // it sums the keys for which there was no room
  uint64_t count = 0;
  std::vector<Statistics> statistics;  // one for each of Aggregate::measures
};

// The result of an aggregation. A stream of several hosts gives their sum.
struct Aggregate {
  Time from;
  Time to;
  std::vector<std::string> by;
  std::vector<Measure> measures;  // with the buckets and units in force
  std::vector<double> quantiles;
  // The largest count first, and the overflow key last. Without `by` there is exactly one.
  std::vector<Series> series;
  uint64_t count = 0;                    // events in all series
  uint64_t lost = 0;                     // hits in this time that are in none
  std::chrono::nanoseconds uncovered{};  // for so long, some probe was not armed
  bool complete = false;                 // no loss, no gap, no miss, and no host left out
  bool last = false;                     // the Summary follows
  std::vector<std::string> hosts;        // the remote ones that it sums
};

// Adds up results, such as those of one metric on several hosts. Quantiles are left out unless all
// have sketches. Fails with the reason UNLIKE_AGGREGATES if their keys, units or buckets differ.
absl::StatusOr<Aggregate> Sum(const std::vector<Aggregate>& aggregates);

}  // namespace tracerd::client
