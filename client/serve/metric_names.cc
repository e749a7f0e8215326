#include "client/serve/metric_names.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "absl/strings/ascii.h"
#include "lib/base/text.h"

namespace tracerd::serve {
namespace {

// "req->bodySize" gives "req_body_size".
std::string SnakeCase(std::string_view text) {
  std::string result;
  bool new_word = false;
  char previous = '\0';
  for (const char c : text) {
    new_word |=
        !absl::ascii_isalnum(c) || (absl::ascii_isupper(c) && absl::ascii_islower(previous));
    previous = c;
    if (!absl::ascii_isalnum(c)) continue;
    if (new_word && !result.empty()) result += '_';
    new_word = false;
    result += absl::ascii_tolower(c);
  }
  return result;
}

std::string WithoutSuffix(std::string name, std::initializer_list<std::string_view> suffixes) {
  for (const std::string_view suffix : suffixes) {
    if (name.ends_with(suffix)) return name.substr(0, name.size() - suffix.size());
  }
  return name;
}

}  // namespace

std::string Stem(const std::string& metric) {
  const std::string stem =
      WithoutSuffix(WithoutSuffix(SnakeCase(metric), {"_total"}), {"_seconds"});
  return (stem + "_").starts_with("tracerd_") ? "user_" + stem : stem;
}

std::string MeasureName(const std::string& metric, const std::vector<client::Measure>& measures,
                        size_t index) {
  const std::string stem = Stem(metric);
  const bool is_duration = measures[index].unit_ns != 0;
  std::string field = "_" + SnakeCase(measures[index].field);
  if (is_duration) {
    // The unit that the field had is no longer that of the figures.
    field = WithoutSuffix(field, {"_ns", "_us", "_ms", "_s", "_nsec", "_usec", "_msec", "_sec",
                                  "_nanos", "_micros", "_millis", "_seconds"});
    if (field.empty()) field = "_duration";
  }
  const bool says_it_all = stem.ends_with(field) || (is_duration && metric.ends_with("_seconds"));
  const std::string name = measures.size() == 1 && says_it_all ? stem : stem + field;
  if (is_duration) return name + "_seconds";
  // The first is OTLP's name for the metric's counter. The others are suffixes with a meaning.
  const bool is_taken =
      name == stem || name != WithoutSuffix(name, {"_total", "_count", "_sum", "_bucket"});
  return is_taken ? name + "_value" : name;
}

std::vector<std::string> LabelNames(const std::vector<std::string>& by) {
  constexpr std::string_view kReserved[] = {"le",       "quantile", "job",
                                            "instance", "host",     "overflow"};
  std::vector<std::string> names;
  for (const std::string& each : by) {
    std::string base = SnakeCase(each);
    if (base.empty() || absl::ascii_isdigit(base[0]) || std::ranges::count(kReserved, base) != 0) {
      base = "field_" + base;
    }
    std::string name = base;
    for (int n = 2; std::ranges::count(names, name) != 0; ++n)
      name = base + "_" + std::to_string(n);
    names.push_back(name);
  }
  return names;
}

std::string LabelValue(const client::KeyPart& part) { return Printable(Text(part)); }

}  // namespace tracerd::serve
