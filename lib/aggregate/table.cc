#include "lib/aggregate/table.h"

#include <algorithm>
#include <utility>

#include "lib/aggregate/key.h"
#include "lib/aggregate/spec.h"
#include "lib/event/timestamp.h"

namespace tracerd::aggregate {
namespace {

constexpr size_t kMaxSumBytes = size_t{1} << 30;

bool AreAlike(const v1::Aggregate& one, const v1::Aggregate& other) {
  const auto same = [](const v1::Measure& a, const v1::Measure& b) {
    return a.field() == b.field() && a.histogram() == b.histogram() && a.unit_ns() == b.unit_ns() &&
           std::ranges::equal(a.buckets(), b.buckets());
  };
  return std::ranges::equal(one.by(), other.by()) &&
         std::equal(one.measures().begin(), one.measures().end(), other.measures().begin(),
                    other.measures().end(), same);
}

absl::Status Unlike() {
  return FailedPrecondition("UNLIKE_AGGREGATES",
                            "the results cannot be summed, because their keys, fields, units or "
                            "buckets differ\n  read each host on its own");
}

absl::Status AddSeries(const v1::Aggregate& result, Table& table) {
  for (const v1::Series& series : result.series()) {
    if (series.statistics_size() != result.measures_size() ||
        series.key_size() != (series.overflow() ? 0 : result.by_size())) {
      return Unlike();
    }
    std::string key;
    for (const v1::KeyPart& part : series.key()) AppendPart(part, key);
    bool fits = true;
    table.Update(key, [&](Table::Row& row) {
      row.count += series.count();
      for (int i = 0; i < result.measures_size(); ++i) {
        fits &= row.statistics[i].Merge(series.statistics(i), result.measures(i));
      }
    });
    if (!fits) return Unlike();
  }
  return absl::OkStatus();
}

}  // namespace

Table::Table(size_t measures, size_t max_keys, size_t max_bytes)
    : max_keys_(max_keys),
      max_bytes_(max_bytes),
      rest_{.statistics = std::vector<Statistics>(measures)} {}

// A hash table may be half empty.
size_t Table::FixedBytes(const std::string& key) const {
  return 2 * sizeof(decltype(rows_)::value_type) + key.size() +
         rest_.statistics.size() * sizeof(Statistics);
}

Table::Row* Table::Find(const std::string& key) {
  if (const auto found = rows_.find(key); found != rows_.end()) return &found->second;
  // The last quarter is for the rows to grow in.
  is_closed_ |= rows_.size() >= max_keys_ || bytes_ >= max_bytes_ / 4 * 3;
  if (is_closed_) return nullptr;
  bytes_ += FixedBytes(key);
  Row& row = rows_[key];
  row.statistics.resize(rest_.statistics.size());
  return &row;
}

void Table::Evict(const std::string& key) {
  const Row row = std::move(rows_.extract(key).mapped());
  bytes_ -= FixedBytes(key) + row.bytes();
  is_closed_ = true;
  rest_.count += row.count;
  for (size_t i = 0; i < row.statistics.size(); ++i) rest_.statistics[i].Merge(row.statistics[i]);
}

void Table::Clear() {
  rows_.clear();
  rest_ = {.statistics = std::vector<Statistics>(rest_.statistics.size())};
  bytes_ = 0;
  is_closed_ = false;
}

void Table::Write(bool sketches, v1::Aggregate& result) const {
  const std::span<const double> quantiles(result.quantiles().data(), result.quantiles().size());
  const auto write = [&](const Row& row) -> v1::Series& {
    v1::Series& series = *result.add_series();
    series.set_count(row.count);
    result.set_count(result.count() + row.count);
    for (int i = 0; i < result.measures_size(); ++i) {
      row.statistics[i].Write(result.measures(i), quantiles, sketches, *series.add_statistics());
    }
    return series;
  };
  std::vector<const decltype(rows_)::value_type*> order;
  order.reserve(rows_.size());
  for (const auto& named : rows_) order.push_back(&named);
  std::ranges::sort(order, [](const auto* one, const auto* other) {
    const uint64_t count = one->second.count, other_count = other->second.count;
    return count != other_count ? count > other_count : one->first < other->first;
  });
  for (const auto* named : order) WriteKey(named->first, write(named->second));
  if (result.by().empty() || rest_.count != 0) write(rest_).set_overflow(!result.by().empty());
}

absl::StatusOr<v1::Aggregate> Sum(std::span<const v1::Aggregate> results) {
  v1::Aggregate sum;
  if (results.empty()) return sum;
  const v1::Aggregate& first = results[0];
  *sum.mutable_by() = first.by();
  *sum.mutable_measures() = first.measures();
  for (const double quantile : first.quantiles()) {
    if (!(quantile >= 0 && quantile <= 1)) return Unlike();
    sum.add_quantiles(quantile);
  }
  std::sort(sum.mutable_quantiles()->begin(), sum.mutable_quantiles()->end());
  sum.set_complete(true);
  sum.set_last(true);
  sum.set_part_count(1);
  int64_t from_ns = INT64_MAX, to_ns = INT64_MIN;
  Table table(first.measures_size(), kMaxKeys, kMaxSumBytes);
  for (const v1::Aggregate& result : results) {
    if (!AreAlike(first, result)) return Unlike();
    RETURN_IF_ERROR(AddSeries(result, table));
    from_ns = std::min(from_ns, event::ToWallNs(result.from()));
    to_ns = std::max(to_ns, event::ToWallNs(result.to()));
    sum.set_lost(sum.lost() + result.lost());
    sum.set_uncovered_ns(sum.uncovered_ns() + result.uncovered_ns());
    sum.set_complete(sum.complete() && result.complete());
    sum.set_last(sum.last() && result.last());
  }
  *sum.mutable_from() = event::ToTimestamp(from_ns);
  *sum.mutable_to() = event::ToTimestamp(to_ns);
  table.Write(true, sum);
  return sum;
}

}  // namespace tracerd::aggregate
