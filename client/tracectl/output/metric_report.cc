#include "client/tracectl/output/metric_report.h"

#include <fmt/format.h>

#include <vector>

#include "client/tracectl/output/aggregate_json.h"
#include "client/tracectl/output/escape.h"
#include "client/tracectl/output/recorder_report.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

JsonObject MeasureJson(const client::Measure& measure) {
  return JsonObject()
      .Add("field", measure.field)
      .Add("histogram", measure.histogram)
      .AddIfSet("buckets", measure.buckets)
      .AddIfSet("unit_ns", measure.unit_ns);
}

}  // namespace

std::string DescribeMetric(const client::Metric& metric) {
  const client::Subscription& wanted = metric.spec.subscription;
  std::vector<std::string> lines;
  if (!metric.spec.description.empty()) lines.push_back(metric.spec.description);
  for (const std::string& word : wanted.events) lines.push_back("counts " + word);
  for (const std::string& word : wanted.events_or_specs) lines.push_back("counts " + word);
  if (!wanted.scope.file.empty()) lines.push_back("in " + wanted.scope.file);
  lines.push_back("target " + DescribeTarget(wanted.target));
  if (!wanted.filter.empty()) lines.push_back("filter " + wanted.filter);
  if (wanted.counting) lines.emplace_back("with counters, as stat does");
  const client::Aggregation aggregation = wanted.aggregation.value_or(client::Aggregation());
  if (!aggregation.by.empty()) {
    lines.push_back(
        fmt::format("by {}, up to {} keys", Join(aggregation.by, ", "), aggregation.max_keys));
  }
  for (const client::Measure& measure : aggregation.measures) {
    lines.push_back((measure.histogram ? "histogram of " : "value of ") + measure.field);
  }
  std::string text;
  for (const std::string& line : lines) text += "  " + Printable(line) + "\n";
  if (!metric.state_reason.empty()) text += "  note: " + PrintableLines(metric.state_reason) + "\n";
  return text;
}

JsonObject MetricRecord(const client::Metric& metric, bool quote_int64) {
  const client::Subscription& wanted = metric.spec.subscription;
  const client::Aggregation aggregation = wanted.aggregation.value_or(client::Aggregation());
  JsonObject record("metric");
  record.Add("name", metric.spec.name)
      .AddIfSet("description", metric.spec.description)
      .Add("state", Name(metric.state))
      .AddIfSet("state_reason", metric.state_reason)
      .Add("lifetime", Name(metric.lifetime))
      .AddIfSet("creator", metric.creator)
      .AddIfSet("owner", metric.owner)
      .AddIfSet("declared_in", metric.declared_in)
      .Add("events", metric.events)
      .AddIfSet("specs", wanted.events_or_specs)
      .AddIfSet("file", wanted.scope.file)
      .Add("target", TargetJson(wanted.target))
      .AddIfSet("filter", wanted.filter)
      .AddIfSet("counters", wanted.counting.has_value())
      .Add("by", aggregation.by)
      .Add("measures", Map(aggregation.measures, MeasureJson))
      .AddIfSet("max_keys", aggregation.max_keys)
      .Add("key_count", metric.key_count)
      .Add("delivered", metric.totals.delivered)
      .Add("filtered", metric.totals.filtered)
      .Add("undecided", metric.totals.undecided)
      .Add("lost", metric.totals.lost);
  if (metric.values) record.Add("values", Record(*metric.values, quote_int64));
  return record;
}

}  // namespace tracerd::tracectl
