#include "client/aggregate_wire.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "client/from_wire.h"
#include "client/to_wire.h"
#include "lib/aggregate/table.h"
#include "lib/event/timestamp.h"

namespace tracerd::client {
namespace {

using internal::CopyTo;

void Write(const Measure& measure, v1::Measure& wire) {
  wire.set_field(measure.field);
  wire.set_histogram(measure.histogram);
  CopyTo(measure.buckets, wire.mutable_buckets());
  wire.set_unit_ns(measure.unit_ns);
}

void Write(const KeyPart& part, v1::KeyPart& wire) {
  v1::Value& value = *wire.mutable_value();
  if (const auto* number = std::get_if<int64_t>(&part.value)) value.set_int_value(*number);
  if (const auto* number = std::get_if<uint64_t>(&part.value)) value.set_uint_value(*number);
  if (const auto* truth = std::get_if<bool>(&part.value)) value.set_bool_value(*truth);
  if (const auto* number = std::get_if<double>(&part.value)) value.set_float_value(*number);
  if (const auto* text = std::get_if<std::string>(&part.value)) value.set_bytes_value(*text);
  wire.set_missing(static_cast<v1::MissingReason>(part.missing));
  wire.set_truncated(part.truncated);
}

void Write(const Figure& figure, v1::Figure& wire) {
  wire.set_value(figure.value);
  wire.set_exact(figure.exact);
}

void Write(const Statistics& statistics, v1::Statistics& wire) {
  wire.set_count(statistics.count);
  wire.set_missing(statistics.missing);
  Write(statistics.sum, *wire.mutable_sum());
  if (statistics.min) Write(*statistics.min, *wire.mutable_min());
  if (statistics.max) Write(*statistics.max, *wire.mutable_max());
  CopyTo(statistics.quantiles, wire.mutable_quantiles());
  CopyTo(statistics.bucket_counts, wire.mutable_bucket_counts());
  int64_t previous = 0;
  for (const auto& [bin, count] : statistics.sketch) {
    wire.mutable_sketch()->add_bin_steps(static_cast<int32_t>(bin - previous));
    wire.mutable_sketch()->add_counts(count);
    previous = bin;
  }
}

std::vector<Measure> Read(const google::protobuf::RepeatedPtrField<v1::Measure>& wires) {
  std::vector<Measure> measures;
  for (const v1::Measure& wire : wires) {
    measures.push_back({.field = wire.field(),
                        .histogram = wire.histogram(),
                        .buckets = {wire.buckets().begin(), wire.buckets().end()},
                        .unit_ns = wire.unit_ns()});
  }
  return measures;
}

KeyPart Read(const v1::KeyPart& wire) {
  KeyPart part{.missing = static_cast<MissingReason>(wire.missing()),
               .truncated = wire.truncated()};
  const v1::Value& value = wire.value();
  if (value.has_int_value()) part.value = value.int_value();
  if (value.has_uint_value()) part.value = value.uint_value();
  if (value.has_bool_value()) part.value = value.bool_value();
  if (value.has_float_value()) part.value = value.float_value();
  if (value.has_string_value()) part.value = value.string_value();
  if (value.has_bytes_value()) part.value = value.bytes_value();
  return part;
}

// Programs print `exact` as it is.
Figure Read(const v1::Figure& wire) {
  const std::string& digits = wire.exact();
  const size_t first = digits.starts_with('-') ? 1 : 0;
  const bool is_number =
      digits.size() > first && digits.find_first_not_of("0123456789", first) == std::string::npos;
  return {wire.value(), is_number ? digits : ""};
}

Statistics Read(const v1::Statistics& wire, const Measure& measure, size_t quantiles) {
  Statistics statistics{
      .count = wire.count(),
      .missing = wire.missing(),
      .sum = Read(wire.sum()),
      .quantiles = {wire.quantiles().begin(), wire.quantiles().end()},
      .bucket_counts = {wire.bucket_counts().begin(), wire.bucket_counts().end()}};
  if (wire.has_min()) statistics.min = Read(wire.min());
  if (wire.has_max()) statistics.max = Read(wire.max());
  if (statistics.quantiles.size() != quantiles) statistics.quantiles.clear();
  statistics.bucket_counts.resize(measure.histogram ? measure.buckets.size() + 1 : 0);
  const v1::Sketch& sketch = wire.sketch();
  int64_t bin = 0;
  for (int i = 0; i < std::min(sketch.bin_steps_size(), sketch.counts_size()); ++i) {
    bin += sketch.bin_steps(i);
    statistics.sketch.emplace_back(static_cast<int32_t>(bin), sketch.counts(i));
  }
  return statistics;
}

Series Read(const v1::Series& wire, const Aggregate& whole) {
  Series series{.overflow = wire.overflow(), .count = wire.count()};
  for (const v1::KeyPart& part : wire.key()) series.key.push_back(Read(part));
  series.key.resize(series.overflow ? 0 : whole.by.size());
  for (int i = 0; i < std::min<int>(wire.statistics_size(), std::ssize(whole.measures)); ++i) {
    series.statistics.push_back(
        Read(wire.statistics(i), whole.measures[i], whole.quantiles.size()));
  }
  while (series.statistics.size() < whole.measures.size()) {
    series.statistics.push_back(Read({}, whole.measures[series.statistics.size()], 0));
  }
  return series;
}

}  // namespace

namespace internal {

v1::Aggregation ToWire(const Aggregation& aggregation) {
  v1::Aggregation wire;
  CopyTo(aggregation.by, wire.mutable_by());
  for (const Measure& measure : aggregation.measures) Write(measure, *wire.add_measures());
  CopyTo(aggregation.quantiles, wire.mutable_quantiles());
  if (aggregation.interval) *wire.mutable_interval() = ToWire(*aggregation.interval);
  wire.set_cumulative(aggregation.cumulative);
  wire.set_max_keys(aggregation.max_keys);
  wire.set_sketches(aggregation.sketches);
  return wire;
}

v1::Aggregate ToWire(const Aggregate& aggregate) {
  v1::Aggregate wire;
  *wire.mutable_from() = event::ToTimestamp(aggregate.from.time_since_epoch().count());
  *wire.mutable_to() = event::ToTimestamp(aggregate.to.time_since_epoch().count());
  CopyTo(aggregate.by, wire.mutable_by());
  for (const Measure& measure : aggregate.measures) Write(measure, *wire.add_measures());
  CopyTo(aggregate.quantiles, wire.mutable_quantiles());
  for (const Series& series : aggregate.series) {
    v1::Series& added = *wire.add_series();
    for (const KeyPart& part : series.key) Write(part, *added.add_key());
    added.set_overflow(series.overflow);
    added.set_count(series.count);
    for (const Statistics& one : series.statistics) Write(one, *added.add_statistics());
  }
  wire.set_count(aggregate.count);
  wire.set_lost(aggregate.lost);
  wire.set_uncovered_ns(aggregate.uncovered.count());
  wire.set_complete(aggregate.complete);
  wire.set_last(aggregate.last);
  return wire;
}

Aggregation FromWire(const v1::Aggregation& wire) {
  Aggregation aggregation{.by = FromWire(wire.by()),
                          .measures = Read(wire.measures()),
                          .quantiles = {wire.quantiles().begin(), wire.quantiles().end()},
                          .cumulative = wire.cumulative(),
                          .max_keys = wire.max_keys(),
                          .sketches = wire.sketches()};
  if (wire.has_interval()) aggregation.interval = FromWire(wire.interval());
  return aggregation;
}

Aggregate FromWire(const v1::Aggregate& wire) {
  Aggregate aggregate{.from = FromWire(wire.from()),
                      .to = FromWire(wire.to()),
                      .by = FromWire(wire.by()),
                      .measures = Read(wire.measures()),
                      .quantiles = {wire.quantiles().begin(), wire.quantiles().end()},
                      .count = wire.count(),
                      .lost = wire.lost(),
                      .uncovered = std::chrono::nanoseconds(wire.uncovered_ns()),
                      .complete = wire.complete(),
                      .last = wire.last()};
  for (const v1::Series& series : wire.series())
    aggregate.series.push_back(Read(series, aggregate));
  return aggregate;
}

}  // namespace internal

std::string Text(const KeyPart& part) {
  if (const auto* text = std::get_if<std::string>(&part.value)) return *text;
  if (const auto* number = std::get_if<uint64_t>(&part.value)) return std::to_string(*number);
  if (const auto* number = std::get_if<int64_t>(&part.value)) return std::to_string(*number);
  if (const auto* truth = std::get_if<bool>(&part.value)) return *truth ? "true" : "false";
  const auto* real = std::get_if<double>(&part.value);
  if (real == nullptr) return fmt::format("<missing:{}>", Name(part.missing));
  if (std::isfinite(*real)) return fmt::format("{}", *real);
  return std::isnan(*real) ? "NaN" : *real < 0 ? "-Infinity" : "Infinity";
}

absl::StatusOr<Aggregate> Sum(const std::vector<Aggregate>& aggregates) {
  if (aggregates.size() == 1) return aggregates[0];
  std::vector<v1::Aggregate> wires;
  std::vector<std::string> hosts;
  for (const Aggregate& one : aggregates) {
    wires.push_back(internal::ToWire(one));
    for (const std::string& host : one.hosts) {
      if (std::ranges::count(hosts, host) == 0) hosts.push_back(host);
    }
  }
  ASSIGN_OR_RETURN(const v1::Aggregate wire, aggregate::Sum(wires));
  Aggregate sum = internal::FromWire(wire);
  sum.hosts = std::move(hosts);
  return sum;
}

}  // namespace tracerd::client
