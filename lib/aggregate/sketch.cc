#include "lib/aggregate/sketch.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdlib>

namespace tracerd::aggregate {
namespace {

constexpr int kDroppedBits = 46;  // leaves the exponent and 6 bits of the fraction

constexpr int32_t BinOfMagnitude(double magnitude) {
  return static_cast<int32_t>(std::bit_cast<uint64_t>(magnitude) >> kDroppedBits) + 1;
}

constexpr int32_t kLastBin = BinOfMagnitude(DBL_MAX);

double Estimate(int32_t bin, bool integers) {
  if (bin == 0) return 0;
  const uint64_t bits = static_cast<uint64_t>(std::abs(bin) - 1) << kDroppedBits;
  const auto least = std::bit_cast<double>(bits);
  const auto middle = std::bit_cast<double>(bits | uint64_t{1} << (kDroppedBits - 1));
  const double magnitude = integers ? std::max(least, std::ceil(middle) - 1) : middle;
  return bin < 0 ? -magnitude : magnitude;
}

}  // namespace

template <typename Visit>
void Sketch::ForEach(Visit visit) const {
  for (const Page& page : pages_) {
    for (size_t i = 0; i < page.counts.size(); ++i) {
      if (page.counts[i] != 0) visit(page.first_bin + static_cast<int32_t>(i), page.counts[i]);
    }
  }
}

void Sketch::AddToBin(int32_t bin, uint64_t count) {
  const int32_t first_bin = bin & -(1 << kPageBits);
  if (pages_.empty() || pages_[last_page_].first_bin != first_bin) {
    auto page = std::ranges::lower_bound(pages_, first_bin, {}, &Page::first_bin);
    last_page_ = page - pages_.begin();
    if (page == pages_.end() || page->first_bin != first_bin) {
      pages_.reserve(pages_.size() + 1);  // doubling would waste much of the memory limit
      pages_.insert(pages_.begin() + static_cast<ptrdiff_t>(last_page_), Page{first_bin, {}});
    }
  }
  pages_[last_page_].counts[bin - first_bin] += count;
  count_ += count;
}

void Sketch::Add(double value) {
  AddToBin(value == 0 ? 0 : value > 0 ? BinOfMagnitude(value) : -BinOfMagnitude(-value), 1);
}

void Sketch::Merge(const Sketch& other) {
  other.ForEach([this](int32_t bin, uint64_t count) { AddToBin(bin, count); });
}

bool Sketch::Merge(const v1::Sketch& wire) {
  if (wire.bin_steps_size() != wire.counts_size()) return false;
  int64_t bin = 0;
  for (int i = 0; i < wire.counts_size(); ++i) {
    bin += wire.bin_steps(i);
    if (std::abs(bin) > kLastBin) return false;
    AddToBin(static_cast<int32_t>(bin), wire.counts(i));
  }
  return true;
}

std::vector<double> Sketch::ValuesAt(std::span<const uint64_t> ranks, bool integers) const {
  std::vector<double> values;
  uint64_t seen = 0;
  ForEach([&](int32_t bin, uint64_t count) {
    seen += count;
    while (values.size() < ranks.size() && ranks[values.size()] <= seen) {
      values.push_back(Estimate(bin, integers));
    }
  });
  return values;
}

void Sketch::Write(v1::Sketch& wire) const {
  int32_t previous = 0;
  ForEach([&](int32_t bin, uint64_t count) {
    wire.add_bin_steps(bin - previous);
    wire.add_counts(count);
    previous = bin;
  });
}

}  // namespace tracerd::aggregate
