#include "client/tracectl/agg/options.h"

#include <algorithm>
#include <memory>

#include "absl/strings/numbers.h"
#include "client/tracectl/option_values.h"
#include "lib/base/measures.h"

namespace tracerd::tracectl {
namespace {

using Buckets = std::shared_ptr<std::vector<double>>;

std::string_view Bare(std::string_view name) { return name.substr(name.starts_with('$') ? 1 : 0); }

void SpreadBuckets(const Buckets& buckets, client::Aggregation& aggregation) {
  for (client::Measure& measure : aggregation.measures) {
    if (measure.histogram) measure.buckets = *buckets;
  }
}

absl::Status AddMeasures(const std::string& list, bool histogram,
                         std::vector<client::Measure>& measures) {
  if (Split(list, ',').empty()) return EmptyValue();
  for (const std::string_view text : Split(list, ',')) {
    ASSIGN_OR_RETURN(const MeasuredField field, ParseMeasuredField(Bare(Trim(text))));
    auto measure = std::ranges::find(measures, field.name, &client::Measure::field);
    if (measure == measures.end()) measure = measures.insert(measure, {.field = field.name});
    measure->histogram |= histogram;
    if (field.unit_ns != 0) measure->unit_ns = field.unit_ns;
  }
  return absl::OkStatus();
}

// "0.99" or "p99".
absl::StatusOr<double> ParseQuantile(std::string_view text) {
  const std::string number =
      text.starts_with('p') ? std::string(text.substr(1)) + "e-2" : std::string(text);
  double quantile = 0;
  if (absl::SimpleAtod(number, &quantile) && quantile >= 0 && quantile <= 1) return quantile;
  return InvalidArgument("USAGE", Quoted(text) + " is not a quantile, such as 0.99 or p99");
}

absl::StatusOr<uint32_t> ParseKeyCount(std::string_view text) {
  return ParsePositive(text, "a number of keys", UINT32_MAX);
}

absl::StatusOr<std::string> ParseSortKey(std::string_view text) {
  RETURN_IF_ERROR(ParseChoice(text, {"count", "key", "sum", "mean", "min", "max"}).status());
  return std::string(text);
}

}  // namespace

std::vector<Option> AggregationOptions(client::Aggregation& aggregation) {
  const auto buckets = std::make_shared<std::vector<double>>();
  const auto measure = [&aggregation, buckets](bool histogram) {
    return [&aggregation, buckets, histogram](const std::string& list) {
      absl::Status added = AddMeasures(list, histogram, aggregation.measures);
      SpreadBuckets(buckets, aggregation);
      return added;
    };
  };
  const auto set_buckets = [&aggregation, buckets](const std::string& list) {
    absl::Status parsed = ListOption("", "", "", *buckets, ParseBucketBound).set(list);
    SpreadBuckets(buckets, aggregation);
    return parsed;
  };
  const auto check_buckets = [&aggregation, buckets](const Invocation&) {
    if (buckets->empty() ||
        std::ranges::any_of(aggregation.measures, &client::Measure::histogram)) {
      return absl::OkStatus();
    }
    return InvalidArgument("USAGE", "--buckets needs --histogram");
  };
  return {
      ListOption("--by", "NAMES", "Group by these fields, or by probe, comm, pid, unit and so on",
                 aggregation.by, Verbatim),
      {"--value", "FIELD", "Give this field's sum, least, greatest and quantiles", measure(false),
       true},
      {"--histogram", "FIELD", "The same, and count its values in buckets", measure(true), true},
      {"--buckets", "BOUNDS", "The buckets' upper bounds, such as 1ms,10ms,100ms", set_buckets,
       true, check_buckets},
      ListOption("--quantiles", "LIST", "Which quantiles to give (p50,p90,p99)",
                 aggregation.quantiles, ParseQuantile),
      {"--max-keys", "N", "Sum the keys after so many under one overflow key (1000)",
       Store(aggregation.max_keys, ParseKeyCount)}};
}

std::vector<Option> IntervalOptions(client::Aggregation& aggregation) {
  return {{"--interval", "TIME", "Give a result for each such interval, and not only at the end",
           Store(aggregation.interval, ParseDuration)},
          Flag("--cumulative", "With --interval, let each result cover all the time so far",
               aggregation.cumulative)};
}

std::vector<Option> ViewOptions(AggregateView& view) {
  return {{"--sort", "count|key|sum|mean|min|max",
           "The order of the keys; the last four are of the first field",
           Store(view.sort, ParseSortKey)},
          {"--limit", "N", "Show only the first N keys", Store(view.limit, ParseCount)}};
}

}  // namespace tracerd::tracectl
