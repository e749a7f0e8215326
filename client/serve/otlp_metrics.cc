#include "client/serve/otlp_metrics.h"

#include <span>
#include <string>

namespace tracerd::serve {
namespace {

constexpr size_t kParcelBytes = 256 << 10;

enum MetricField { kName = 1, kDescription, kUnit, kGauge = 5, kSum = 7, kHistogram = 9 };
enum DataField { kPoint = 1, kTemporality, kIsMonotonic };
enum PointField { kStartTime = 2, kTime };
enum NumberField { kAsDouble = 4, kNumberAttribute = 7 };
enum HistogramField { kCount = 4, kTotal, kBucketCounts, kBounds, kHistogramAttribute = 9 };
constexpr uint64_t kCumulative = 2;

// A summary is sent as a histogram with one bucket, which collectors can add up.
bool IsDistribution(const Family& family) {
  return family.type == FamilyType::kSummary || family.type == FamilyType::kHistogram;
}

void WritePoint(const Family& family, const Sample& sample, client::Time now, Wire& wire) {
  if (family.type != FamilyType::kGauge) wire.Fixed(kStartTime, UnixNs(sample.start));
  wire.Fixed(kTime, UnixNs(now));
  const bool is_distribution = IsDistribution(family);
  for (const auto& [key, value] : sample.labels) {
    WriteAttribute(wire, is_distribution ? +kHistogramAttribute : +kNumberAttribute, key, value);
  }
  if (!is_distribution) return wire.Fixed(kAsDouble, sample.value);
  wire.Fixed(kCount, sample.count);
  wire.Fixed(kTotal, sample.value);
  wire.Packed(kBucketCounts,
              sample.buckets.empty() ? std::span(&sample.count, 1) : std::span(sample.buckets));
  wire.Packed(kBounds, std::span(sample.bounds));
}

void WriteMetric(std::string_view name, const Family& family, const std::string& points,
                 Wire& wire) {
  if (family.type == FamilyType::kCounter) name = name.substr(0, name.rfind("_total"));
  wire.Bytes(kName, name);
  wire.Bytes(kDescription, family.help);
  if (name.ends_with("_seconds")) wire.Bytes(kUnit, "s");
  if (name.ends_with("_bytes")) wire.Bytes(kUnit, "By");
  const bool is_gauge = family.type == FamilyType::kGauge;
  wire.Message(is_gauge                 ? kGauge
               : IsDistribution(family) ? kHistogram
                                        : kSum,
               [&] {
                 wire.Raw(points);
                 if (!is_gauge) wire.Varint(kTemporality, kCumulative);
                 if (family.type == FamilyType::kCounter) wire.Varint(kIsMonotonic, 1);
               });
}

// The metrics of one daemon that are not in a parcel yet.
struct Unsent {
  Wire metrics;
  uint64_t points = 0;
};

}  // namespace

std::vector<Parcel> MetricParcels(const Families& families, const Pairs& declared_resource,
                                  client::Time now) {
  std::vector<Parcel> parcels;
  std::map<std::string, Unsent> by_host;
  const auto wrap = [&](const std::string& host, Unsent& unsent) {
    if (unsent.points == 0) return;
    const auto write = [&](Wire& wire) { wire.Raw(unsent.metrics.Take()); };
    parcels.push_back({WriteRequest(ResourceOf(host, declared_resource), write),
                       std::exchange(unsent.points, 0)});
  };
  for (const auto& entry : families.all()) {
    const Family& family = entry.second;
    Wire points;
    for (size_t i = 0; i < family.samples.size(); ++i) {
      const Sample& sample = family.samples[i];
      Unsent& unsent = by_host[sample.host];
      points.Message(kPoint, [&] { WritePoint(family, sample, now, points); });
      ++unsent.points;
      const bool is_full = unsent.metrics.size() + points.size() >= kParcelBytes;
      const bool goes_on =
          i + 1 < family.samples.size() && family.samples[i + 1].host == sample.host;
      if (goes_on && !is_full) continue;
      unsent.metrics.Message(
          kItemField, [&] { WriteMetric(entry.first, family, points.Take(), unsent.metrics); });
      if (is_full) wrap(sample.host, unsent);
    }
  }
  for (auto& [host, unsent] : by_host) wrap(host, unsent);
  return parcels;
}

}  // namespace tracerd::serve
