// [[metric]] tables.

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "daemon/config/sections.h"
#include "lib/base/measures.h"
#include "lib/base/text.h"

namespace tracerd::config {
namespace {

void ReadMeasures(Table& table, const std::string& key, v1::Aggregation& aggregation) {
  for (const std::string& text : table.Texts(key)) {
    const absl::StatusOr<MeasuredField> field = ParseMeasuredField(text);
    table.Check(key, field.status());
    if (!field.ok()) continue;
    v1::Measure& measure = *aggregation.add_measures();
    measure.set_field(field->name);
    measure.set_unit_ns(field->unit_ns);
    measure.set_histogram(key == "histogram");
  }
}

v1::Aggregation ReadAggregation(Table& table) {
  v1::Aggregation aggregation;
  for (const std::string& name : table.Texts("by")) aggregation.add_by(name);
  ReadMeasures(table, "histogram", aggregation);
  for (const std::string& text : table.Texts("buckets")) {
    const absl::StatusOr<double> bound = ParseBucketBound(text);
    table.Check("buckets", bound.status());
    if (aggregation.measures().empty()) table.Fail("buckets", "needs `histogram`");
    for (v1::Measure& one : *aggregation.mutable_measures()) one.add_buckets(bound.value_or(0));
  }
  ReadMeasures(table, "value", aggregation);
  for (const std::string& text : table.Texts("quantiles")) {
    double quantile = 0;
    if (!absl::SimpleAtod(text, &quantile)) table.Fail("quantiles", Quoted(text) + " is no number");
    aggregation.add_quantiles(quantile);
  }
  const std::optional<uint64_t> max_keys = table.Number("max_keys");
  if (max_keys == 0) table.Fail("max_keys", "must be above 0");
  aggregation.set_max_keys(std::min<uint64_t>(max_keys.value_or(0), UINT32_MAX));
  return aggregation;
}

}  // namespace

metrics::Declaration ReadMetric(Table& table) {
  v1::MetricSpec spec;
  table.Require("name");
  spec.set_name(table.Text("name").value_or(""));
  spec.set_description(table.Text("description").value_or(""));
  v1::SubscribeRequest& request = *spec.mutable_subscription() = ReadSubscription(table);
  if (v1::Aggregation aggregation = ReadAggregation(table); aggregation.ByteSizeLong() != 0) {
    *request.mutable_aggregation() = std::move(aggregation);
  }
  const bool per_cpu = table.Flag("per_cpu").value_or(false);
  if (table.Flag("counters").value_or(false)) {
    request.mutable_counting()->set_per_cpu(per_cpu);
  } else if (per_cpu) {
    table.Fail("per_cpu", "needs `counters = true`; otherwise, add \"cpu\" to `by`");
  }
  table.Check("", metrics::Normalize(spec));
  return {std::move(spec), table.Origin()};
}

}  // namespace tracerd::config
