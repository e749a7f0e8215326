#include "client/tracectl/counting/count_report.h"

#include <fmt/format.h>

#include "client/tracectl/output/json.h"
#include "client/tracectl/output/table.h"

namespace tracerd::tracectl {
namespace {

bool IsTotal(Span span) { return span == &client::Count::total; }

uint64_t LengthNs(const client::Counts& counts, Span span) {
  return IsTotal(span) ? counts.elapsed_ns : counts.interval_ns;
}

double Seconds(uint64_t ns) { return static_cast<double>(ns) / 1e9; }

double ShareCounted(const client::Reading& reading) {
  if (reading.running_ns >= reading.enabled_ns) return 1;
  return static_cast<double>(reading.running_ns) / static_cast<double>(reading.enabled_ns);
}

std::string WithCommas(uint64_t number) {
  std::string digits = std::to_string(number);
  for (size_t at = digits.size(); at > 3;) digits.insert(at -= 3, ",");
  return digits;
}

std::string ValueText(const client::Count& count, const client::Reading& reading) {
  if (!count.not_supported.empty()) return "<not supported>";
  if (!reading.value) return "<not counted>";
  const double scaled = static_cast<double>(*reading.value) * count.scale;
  if (count.unit == "ns") return fmt::format("{:.2f} ms", scaled / 1e6);
  const std::string number =
      count.scale == 1 ? WithCommas(*reading.value) : fmt::format("{:.2f}", scaled);
  return count.unit.empty() ? number : number + " " + count.unit;
}

std::string Remark(const client::Count& count, const client::Reading& reading,
                   const std::optional<Ratio>& ratio) {
  if (!count.not_supported.empty()) return count.not_supported;
  std::string text = ratio ? ratio->text : "";
  if (ShareCounted(reading) == 1) return text;
  return text + fmt::format("{}({}counted {:.2f}% of the time)", text.empty() ? "" : "  ",
                            reading.value.value_or(0) > reading.raw ? "scaled; " : "",
                            100 * ShareCounted(reading));
}

}  // namespace

std::string CountsAsText(const client::Counts& counts, Span span) {
  const auto ratios = RatiosOf(counts.counts, span, LengthNs(counts, span));
  const auto begin_row = [&](const std::optional<uint32_t>& cpu, bool any_cpu) {
    Row row;
    if (!counts.host.empty()) row.push_back(counts.host);
    if (!IsTotal(span)) row.push_back(fmt::format("{:10.3f}", Seconds(counts.elapsed_ns)));
    if (any_cpu) row.push_back(cpu ? fmt::format("CPU{}", *cpu) : "");
    return row;
  };
  bool any_cpu = false;
  for (const client::Count& count : counts.counts) any_cpu = any_cpu || count.cpu;
  std::vector<Row> rows;
  for (size_t i = 0; i < counts.counts.size(); ++i) {
    const client::Count& count = counts.counts[i];
    Row& row = rows.emplace_back(begin_row(count.cpu, any_cpu));
    row.push_back(fmt::format("{:>19}", ValueText(count, count.*span)));
    row.push_back(count.event);
    row.push_back(Remark(count, count.*span, ratios[i]));
  }
  if (IsTotal(span)) {
    Row& row = rows.emplace_back(begin_row(std::nullopt, any_cpu));
    row.push_back(fmt::format("{:>17.6f} s", Seconds(counts.elapsed_ns)));
    row.emplace_back("elapsed");
  }
  return FormatTable(rows);
}

std::string CountsAsJson(const client::Counts& counts, Span span, bool quote_int64) {
  const auto ratios = RatiosOf(counts.counts, span, LengthNs(counts, span));
  std::string lines;
  for (size_t i = 0; i < counts.counts.size(); ++i) {
    const client::Count& count = counts.counts[i];
    const client::Reading& reading = count.*span;
    JsonObject record(IsTotal(span) ? "count" : "count_interval");
    const auto add_wide = [&](std::string_view key, uint64_t number) {
      record.AddInt64(key, number, quote_int64);
    };
    record.Add("event", count.event).AddIfSet("cpu", count.cpu).AddIfSet("group", count.group);
    if (!count.not_supported.empty()) {
      record.Add("state", "not_supported").Add("reason", count.not_supported);
    } else {
      record.Add("state", reading.value ? "counted" : "not_counted");
      if (reading.value) add_wide("value", *reading.value);
      record.AddIfSet("unit", count.unit);
      if (count.scale != 1) record.Add("scale", count.scale);
      add_wide("raw", reading.raw);
      add_wide("enabled_ns", reading.enabled_ns);
      add_wide("running_ns", reading.running_ns);
      record.Add("counted_share", ShareCounted(reading));
      if (const std::optional<Ratio>& ratio = ratios[i]) record.Add(ratio->key, ratio->value);
    }
    record.Add("time", counts.time).Add("elapsed_ns", counts.elapsed_ns);
    if (!IsTotal(span)) record.Add("interval_ns", counts.interval_ns);
    lines += record.AddIfSet("host", counts.host).Line();
  }
  return lines;
}

}  // namespace tracerd::tracectl
