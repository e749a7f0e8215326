#include "lib/aggregate/statistics.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string_view>

namespace tracerd::aggregate {
namespace {

// Wraps around, which only figures from a faulty daemon could make it do.
WideInt Plus(WideInt one, WideInt other) {
  return static_cast<WideInt>(static_cast<unsigned __int128>(one) + other);
}

std::optional<WideInt> ExactOf(const v1::Figure& figure) {
  constexpr size_t kMostDigits = 38;
  std::string_view digits = figure.exact();
  const bool negative = digits.starts_with('-');
  if (negative) digits.remove_prefix(1);
  if (digits.empty() || digits.size() > kMostDigits) return std::nullopt;
  WideInt number = 0;
  for (const char digit : digits) {
    if (digit < '0' || digit > '9') return std::nullopt;
    number = 10 * number + (digit - '0');
  }
  return negative ? -number : number;
}

void SetExact(WideInt number, v1::Figure& figure) {
  figure.set_value(static_cast<double>(number));
  figure.set_exact(fmt::format("{}", number));
}

// As a double, 0.9 is a little over nine tenths, which must not round a whole rank up.
uint64_t RankOf(double quantile, uint64_t count) {
  const long double rank = std::ceil(static_cast<long double>(quantile) * count * (1 - 1e-15L));
  return std::clamp<uint64_t>(static_cast<uint64_t>(rank), 1, count);
}

}  // namespace

void Statistics::Place(double value, std::span<const double> bounds) {
  ++count_;
  sketch_.Add(value);
  if (bounds.empty()) return;
  if (buckets_.empty()) buckets_.resize(bounds.size() + 1);
  ++buckets_[std::ranges::lower_bound(bounds, value) - bounds.begin()];
}

void Statistics::AddInteger(WideInt value, std::span<const double> bounds) {
  integer_sum_ += value;
  integer_min_ = std::min(integer_min_, value);
  integer_max_ = std::max(integer_max_, value);
  // Converting all 128 bits would take a call.
  Place(value < 0 ? static_cast<double>(static_cast<int64_t>(value))
                  : static_cast<double>(static_cast<uint64_t>(value)),
        bounds);
}

void Statistics::AddReal(double value, std::span<const double> bounds) {
  if (!std::isfinite(value)) return AddMissing();
  has_reals_ = true;
  real_sum_ += value;
  real_min_ = std::min(real_min_, value);
  real_max_ = std::max(real_max_, value);
  Place(value, bounds);
}

void Statistics::Merge(const Statistics& other) {
  count_ += other.count_;
  missing_ += other.missing_;
  has_reals_ |= other.has_reals_;
  integer_sum_ = Plus(integer_sum_, other.integer_sum_);
  integer_min_ = std::min(integer_min_, other.integer_min_);
  integer_max_ = std::max(integer_max_, other.integer_max_);
  real_sum_ += other.real_sum_;
  real_min_ = std::min(real_min_, other.real_min_);
  real_max_ = std::max(real_max_, other.real_max_);
  buckets_.resize(std::max(buckets_.size(), other.buckets_.size()));
  for (size_t i = 0; i < other.buckets_.size(); ++i) buckets_[i] += other.buckets_[i];
  sketch_.Merge(other.sketch_);
}

bool Statistics::Merge(const v1::Statistics& wire, const v1::Measure& measure) {
  if (wire.bucket_counts_size() != (measure.histogram() ? measure.buckets_size() + 1 : 0)) {
    return false;
  }
  Statistics other;
  other.count_ = wire.count();
  other.missing_ = wire.missing();
  other.buckets_.assign(wire.bucket_counts().begin(), wire.bucket_counts().end());
  const auto sum = ExactOf(wire.sum()), min = ExactOf(wire.min()), max = ExactOf(wire.max());
  if (sum && min && max) {
    other.integer_sum_ = *sum;
    other.integer_min_ = *min;
    other.integer_max_ = *max;
  } else if (wire.count() != 0) {
    other.has_reals_ = true;
    other.real_sum_ = wire.sum().value();
    other.real_min_ = wire.min().value();
    other.real_max_ = wire.max().value();
  }
  Merge(other);
  return sketch_.Merge(wire.sketch());
}

void Statistics::WriteFigures(v1::Statistics& wire) const {
  if (!has_reals_) {
    SetExact(integer_sum_, *wire.mutable_sum());
    if (count_ == 0) return;
    SetExact(integer_min_, *wire.mutable_min());
    SetExact(integer_max_, *wire.mutable_max());
    return;
  }
  const bool has_integers = integer_min_ <= integer_max_;
  wire.mutable_sum()->set_value(
      static_cast<double>(real_sum_ + static_cast<long double>(integer_sum_)));
  wire.mutable_min()->set_value(
      has_integers ? std::min(real_min_, static_cast<double>(integer_min_)) : real_min_);
  wire.mutable_max()->set_value(
      has_integers ? std::max(real_max_, static_cast<double>(integer_max_)) : real_max_);
}

void Statistics::Write(const v1::Measure& measure, std::span<const double> quantiles,
                       bool with_sketch, v1::Statistics& wire) const {
  wire.set_count(count_);
  wire.set_missing(missing_);
  WriteFigures(wire);
  if (measure.histogram()) {
    wire.mutable_bucket_counts()->Add(buckets_.begin(), buckets_.end());
    wire.mutable_bucket_counts()->Resize(measure.buckets_size() + 1, 0);
  }
  if (count_ == 0 || sketch_.count() != count_) return;  // some were merged without their sketch
  if (with_sketch) sketch_.Write(*wire.mutable_sketch());
  std::vector<uint64_t> ranks;
  for (const double quantile : quantiles) ranks.push_back(RankOf(quantile, count_));
  const std::vector<double> values = sketch_.ValuesAt(ranks, !has_reals_);
  const double least = wire.min().value(), greatest = wire.max().value();
  for (size_t i = 0; i < values.size(); ++i) {
    const double within = std::min(std::max(values[i], least), greatest);
    wire.add_quantiles(ranks[i] == 1 ? least : ranks[i] == count_ ? greatest : within);
  }
}

}  // namespace tracerd::aggregate
