#include "client/tracectl/output/aggregate_json.h"

#include <fmt/format.h>

#include <cmath>

#include "absl/strings/escaping.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

void AddInteger(std::string_view key, const std::string& digits, bool as_string,
                JsonObject& object) {
  as_string ? object.Add(key, digits) : object.Add(key, JsonText{digits});
}

void AddFigure(std::string_view key, const client::Figure& figure, bool int64_as_string,
               JsonObject& object) {
  if (!figure.exact.empty()) return AddInteger(key, figure.exact, int64_as_string, object);
  std::isfinite(figure.value) ? object.Add(key, figure.value)
                              : object.Add(key, figure.value < 0 ? "-Infinity" : "Infinity");
}

std::vector<JsonObject> Buckets(const client::Measure& measure, const client::Statistics& values) {
  std::vector<JsonObject> buckets(values.bucket_counts.size());
  for (size_t i = 0; i < buckets.size(); ++i) {
    i < measure.buckets.size() ? buckets[i].Add("le", measure.buckets[i])
                               : buckets[i].Add("le", "Infinity");
    buckets[i].Add("count", values.bucket_counts[i]);
  }
  return buckets;
}

JsonObject StatisticsJson(const client::Aggregate& whole, const client::Measure& measure,
                          const client::Statistics& values, bool int64_as_string) {
  JsonObject object;
  if (measure.unit_ns != 0) object.Add("unit", "ns");
  object.Add("count", values.count).Add("missing", values.missing);
  AddFigure("sum", values.sum, int64_as_string, object);
  if (values.min) AddFigure("min", *values.min, int64_as_string, object);
  if (values.max) AddFigure("max", *values.max, int64_as_string, object);
  if (values.count != 0) {
    AddFigure("mean", {values.sum.value / static_cast<double>(values.count)}, false, object);
  }
  JsonObject quantiles;
  for (size_t i = 0; i < values.quantiles.size(); ++i) {
    quantiles.Add(fmt::format("{}", whole.quantiles[i]), values.quantiles[i]);
  }
  return object.AddIfSet("quantiles", quantiles).AddIfSet("buckets", Buckets(measure, values));
}

void AddKey(const client::Aggregate& whole, const client::Series& series, bool int64_as_string,
            JsonObject& object) {
  JsonObject key, missing, raw;
  std::vector<std::string> truncated;
  for (size_t i = 0; i < series.key.size(); ++i) {
    const std::string& name = whole.by[i];
    const client::KeyPart& part = series.key[i];
    const std::string text = Text(part);
    if (std::holds_alternative<std::monostate>(part.value)) {
      missing.Add(name, Name(part.missing));
    } else if (const auto* truth = std::get_if<bool>(&part.value)) {
      key.Add(name, *truth);
    } else if (const auto* real = std::get_if<double>(&part.value)) {
      std::isfinite(*real) ? key.Add(name, *real) : key.Add(name, text);
    } else if (std::holds_alternative<std::string>(part.value)) {
      key.Add(name, text);
      if (!IsUtf8(text)) raw.Add(name, absl::Base64Escape(text));
    } else {
      AddInteger(name, text, int64_as_string, key);
    }
    if (part.truncated) truncated.push_back(name);
  }
  object.Add("key", key).AddIfSet("missing", missing).AddIfSet("truncated", truncated);
  object.AddIfSet("raw", raw).AddIfSet("overflow", series.overflow);
}

}  // namespace

JsonObject Record(const client::Aggregate& aggregate, bool int64_as_string) {
  const auto series_json = [&](const client::Series& series) {
    JsonObject object, values;
    AddKey(aggregate, series, int64_as_string, object);
    for (size_t i = 0; i < series.statistics.size(); ++i) {
      const client::Measure& measure = aggregate.measures[i];
      values.Add(measure.field,
                 StatisticsJson(aggregate, measure, series.statistics[i], int64_as_string));
    }
    return object.Add("count", series.count).Add("values", values);
  };
  return JsonObject("aggregate")
      .Add("from", aggregate.from)
      .Add("to", aggregate.to)
      .Add("count", aggregate.count)
      .Add("lost", aggregate.lost)
      .Add("uncovered_ns", aggregate.uncovered)
      .Add("complete", aggregate.complete)
      .Add("last", aggregate.last)
      .AddIfSet("hosts", aggregate.hosts)
      .Add("by", aggregate.by)
      .Add("series", Map(aggregate.series, series_json));
}

}  // namespace tracerd::tracectl
