#include "client/serve/prometheus.h"

#include <fmt/format.h>

#include <cmath>
#include <iterator>

#include "absl/strings/str_replace.h"

namespace tracerd::serve {
namespace {

std::string Number(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "+Inf" : "-Inf";
  return fmt::format("{}", value);
}

std::string Label(const std::string& name, const std::string& value) {
  return name + "=\"" +
         absl::StrReplaceAll(value, {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}}) + "\"";
}

std::string_view TypeName(FamilyType type) {
  constexpr std::string_view kNames[] = {"counter", "gauge", "summary", "histogram"};
  return kNames[static_cast<size_t>(type)];
}

void AppendSample(const std::string& name, FamilyType type, const Sample& sample,
                  std::string& text) {
  std::string labels = sample.host.empty() ? "" : Label("host", sample.host);
  for (const auto& [key, value] : sample.labels) {
    labels += (labels.empty() ? "" : ",") + Label(key, value);
  }
  const auto out = std::back_inserter(text);
  uint64_t so_far = 0;
  for (size_t i = 0; i < sample.buckets.size(); ++i) {
    so_far += sample.buckets[i];
    fmt::format_to(out, "{}_bucket{{{}{}le=\"{}\"}} {}\n", name, labels, labels.empty() ? "" : ",",
                   i < sample.bounds.size() ? Number(sample.bounds[i]) : "+Inf", so_far);
  }
  if (!labels.empty()) labels = "{" + labels + "}";
  if (type == FamilyType::kCounter || type == FamilyType::kGauge) {
    fmt::format_to(out, "{}{} {}\n", name, labels, Number(sample.value));
  } else {
    fmt::format_to(out, "{0}_sum{1} {2}\n{0}_count{1} {3}\n", name, labels, Number(sample.value),
                   sample.count);
  }
}

}  // namespace

std::string PrometheusText(const Families& families) {
  std::string text;
  for (const auto& [name, family] : families.all()) {
    if (family.samples.empty()) continue;
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name,
                        absl::StrReplaceAll(family.help, {{"\\", "\\\\"}, {"\n", "\\n"}}),
                        TypeName(family.type));
    for (const Sample& sample : family.samples) AppendSample(name, family.type, sample, text);
  }
  return text;
}

}  // namespace tracerd::serve
