#include "client/tracectl/agg/view.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "client/tracectl/output/json.h"
#include "client/tracectl/output/table.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

using client::Aggregate;
using client::Measure;
using client::Series;
using client::Statistics;

constexpr int kBarWidth = 40;

bool SpeaksUtf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const char* locale = std::getenv(name);
    if (locale == nullptr || *locale == '\0') continue;
    const std::string lower = absl::AsciiStrToLower(locale);
    return lower.find("utf-8") != std::string::npos || lower.find("utf8") != std::string::npos;
  }
  return false;
}

// Whatever is not zero shows.
std::string Bar(uint64_t count, uint64_t most) {
  static const std::string_view kBlock = SpeaksUtf8() ? "\u2588" : "#";
  const double share = count == 0 ? 0 : static_cast<double>(count) / static_cast<double>(most);
  std::string bar;
  for (int i = static_cast<int>(std::ceil(share * kBarWidth)); i > 0; --i) bar += kBlock;
  return bar;
}

// Three digits of a duration, or up to six of another number that is not whole.
std::string Approximate(double value, const Measure& measure) {
  if (measure.unit_ns == 0) {
    const bool is_whole =
        std::abs(value) < 1e15 && (value == std::floor(value) || std::abs(value) >= 1e5);
    return is_whole ? fmt::format("{:.0f}", value) : fmt::format("{:.6g}", value);
  }
  for (const std::string_view unit : {"ns", "us", "ms"}) {
    if (std::abs(value) < 999.5) return fmt::format("{:.3g}{}", value, unit);
    value /= 1000;
  }
  return std::abs(value) < 999.5 ? fmt::format("{:.3g}s", value) : fmt::format("{:.0f}s", value);
}

std::string Show(const std::optional<client::Figure>& figure, const Measure& measure) {
  if (!figure) return "-";
  return measure.unit_ns == 0 && !figure->exact.empty() ? figure->exact
                                                        : Approximate(figure->value, measure);
}

Row KeyCells(const Aggregate& aggregate, const Series& series) {
  if (series.overflow) return Row(aggregate.by.size(), "(other)");
  return Map(series.key, [](const client::KeyPart& part) {
    const std::string text = Text(part);
    // Text must not pass for one of our own marks.
    const bool is_unclear = std::holds_alternative<std::string>(part.value) &&
                            (text.empty() || text == "(other)" || text.starts_with("<missing:"));
    return (is_unclear ? '"' + text + '"' : text) + (part.truncated ? "..." : "");
  });
}

// Numbers line up on the right.
std::string Align(std::vector<Row> rows, size_t first, size_t end, std::string_view indent = "") {
  for (size_t column = first; column < end; ++column) {
    size_t width = 0;
    for (const Row& row : rows) width = std::max(width, row[column].size());
    for (Row& row : rows) row[column].insert(0, width - row[column].size(), ' ');
  }
  return FormatTable(rows, indent);
}

Row KeyHeadings(const Aggregate& aggregate) {
  return Map(aggregate.by, [](const std::string& name) { return absl::AsciiStrToUpper(name); });
}

std::string DrawCounts(const Aggregate& aggregate) {
  std::vector<Row> rows = {KeyHeadings(aggregate)};
  rows[0].emplace_back("COUNT");
  uint64_t most = 0;
  for (const Series& series : aggregate.series) most = std::max(most, series.count);
  for (const Series& series : aggregate.series) {
    Row& row = rows.emplace_back(KeyCells(aggregate, series));
    row.push_back(std::to_string(series.count));
    if (!aggregate.by.empty()) row.push_back(Bar(series.count, most));
  }
  return Align(rows, aggregate.by.size(), rows[0].size());
}

void AddFigures(const Aggregate& aggregate, const Measure& measure, const Statistics& values,
                Row& row) {
  const double mean = values.sum.value / static_cast<double>(std::max<uint64_t>(values.count, 1));
  row.insert(row.end(),
             {measure.field, std::to_string(values.count), std::to_string(values.missing),
              Show(values.sum, measure), values.count != 0 ? Approximate(mean, measure) : "-",
              Show(values.min, measure)});
  for (size_t i = 0; i < aggregate.quantiles.size(); ++i) {
    row.push_back(values.quantiles.empty() ? "-" : Approximate(values.quantiles[i], measure));
  }
  row.push_back(Show(values.max, measure));
}

std::string DrawFigures(const Aggregate& aggregate) {
  Row heading = KeyHeadings(aggregate);
  heading.insert(heading.end(), {"FIELD", "COUNT", "MISSING", "SUM", "MEAN", "MIN"});
  for (const double quantile : aggregate.quantiles) {
    heading.push_back(fmt::format("P{:.10g}", 100 * quantile));
  }
  heading.emplace_back("MAX");
  std::vector<Row> rows = {heading};
  for (const Series& series : aggregate.series) {
    for (size_t i = 0; i < series.statistics.size(); ++i) {
      AddFigures(aggregate, aggregate.measures[i], series.statistics[i],
                 rows.emplace_back(KeyCells(aggregate, series)));
    }
  }
  return Align(rows, aggregate.by.size() + 1, heading.size());
}

// From the first bucket that is in use to the last.
std::string DrawHistogram(const Measure& measure, const std::vector<uint64_t>& counts) {
  const uint64_t most = std::ranges::max(counts);
  size_t first = 0, end = counts.size();
  while (first < end && counts[first] == 0) ++first;
  while (first < end && counts[end - 1] == 0) --end;
  std::vector<Row> rows;
  for (size_t i = first; i < end; ++i) {
    const bool is_top = i == measure.buckets.size();
    const double bound = is_top && i != 0 ? measure.buckets[i - 1]
                         : is_top         ? 0
                                          : measure.buckets[i];
    rows.push_back({is_top ? ">" : "<=", Approximate(bound, measure), std::to_string(counts[i]),
                    Bar(counts[i], most)});
  }
  return Align(rows, 0, 3, "  ");
}

std::string DrawHistograms(const Aggregate& aggregate) {
  std::string text;
  for (const Series& series : aggregate.series) {
    std::string key;
    const Row cells = KeyCells(aggregate, series);
    for (size_t i = 0; i < cells.size(); ++i) key += " " + aggregate.by[i] + "=" + cells[i];
    for (size_t i = 0; i < series.statistics.size(); ++i) {
      const Measure& measure = aggregate.measures[i];
      if (!measure.histogram || series.statistics[i].count == 0) continue;
      text += "\n" + Printable(measure.field + (key.empty() ? "" : " for" + key)) + "\n" +
              DrawHistogram(measure, series.statistics[i].bucket_counts);
    }
  }
  return text;
}

std::string Heading(const Aggregate& aggregate) {
  const double seconds = std::chrono::duration<double>(aggregate.to - aggregate.from).count();
  std::string text =
      fmt::format("{}: {} in {}", FormatSecond(aggregate.to), Count(aggregate.count, "event"),
                  Approximate(seconds * 1e9, {.unit_ns = 1}));
  if (seconds > 0) text += ", " + FormatRate(static_cast<double>(aggregate.count) / seconds) + "/s";
  if (aggregate.hosts.size() > 1) text += " on " + Count(aggregate.hosts.size(), "host");
  text += fmt::format(", {} lost", aggregate.lost);
  if (aggregate.uncovered.count() != 0) {
    text += fmt::format(", not armed for {:.3f}s",
                        std::chrono::duration<double>(aggregate.uncovered).count());
  }
  return text + (aggregate.complete ? "\n" : "; INCOMPLETE\n");
}

// What has no value comes last.
double RankOf(const Series& series, const std::string& sort) {
  if (sort == "count" || series.statistics.empty()) return static_cast<double>(series.count);
  const Statistics& values = series.statistics[0];
  if (!values.min || !values.max || std::isnan(values.sum.value)) return -INFINITY;
  if (sort == "min") return values.min->value;
  if (sort == "max") return values.max->value;
  return values.sum.value / (sort == "mean" ? static_cast<double>(values.count) : 1);
}

bool IsKeyBefore(const Series& one, const Series& other) {
  return std::ranges::lexicographical_compare(
      one.key, other.key, [](const client::KeyPart& a, const client::KeyPart& b) {
        const auto is_nan = [](const client::KeyPart& part) {
          const auto* real = std::get_if<double>(&part.value);
          return real != nullptr && std::isnan(*real);
        };
        return is_nan(a) || is_nan(b) ? !is_nan(a) : a.value < b.value;
      });
}

}  // namespace

size_t Arrange(const AggregateView& view, Aggregate& aggregate) {
  std::vector<Series>& all = aggregate.series;
  const auto end = std::ranges::find(all, true, &Series::overflow);
  std::stable_sort(all.begin(), end, [&](const Series& one, const Series& other) {
    return view.sort == "key" ? IsKeyBefore(one, other)
                              : RankOf(one, view.sort) > RankOf(other, view.sort);
  });
  const size_t keys = end - all.begin();
  if (view.limit == 0 || keys <= view.limit) return 0;
  all.erase(all.begin() + static_cast<ptrdiff_t>(view.limit), end);
  return keys - view.limit;
}

std::string DrawAggregate(const Aggregate& aggregate, size_t omitted) {
  std::string text = Heading(aggregate);
  if (aggregate.series.empty()) return text;
  text += aggregate.measures.empty() ? DrawCounts(aggregate) : DrawFigures(aggregate);
  if (omitted != 0) text += "--limit leaves out " + Count(omitted, "key") + "\n";
  if (aggregate.series.back().overflow) {
    text += "(other) sums the keys for which there was no room; --max-keys allows more\n";
  }
  return text + DrawHistograms(aggregate);
}

}  // namespace tracerd::tracectl
