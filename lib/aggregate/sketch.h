// Counts values in bins that are fixed in advance, 64 to each power of two. The middle of a bin is
// within 1/128 of any value in it, and sketches can be summed with no further error.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tracerd/v1/aggregate.pb.h"

namespace tracerd::aggregate {

class Sketch {
 public:
  // `value` is finite.
  void Add(double value);
  void Merge(const Sketch& other);
  // Returns false, having added only some, if `wire` is not a sketch.
  bool Merge(const v1::Sketch& wire);

  // Estimates the values that have these rising ranks, from 1. With `integers`, the estimates are
  // integers too, and exact below 128.
  std::vector<double> ValuesAt(std::span<const uint64_t> ranks, bool integers) const;

  void Write(v1::Sketch& wire) const;

  uint64_t count() const { return count_; }
  size_t bytes() const { return pages_.capacity() * sizeof(Page); }

 private:
  static constexpr int kPageBits = 6;

  struct Page {
    int32_t first_bin;
    std::array<uint64_t, size_t{1} << kPageBits> counts;
  };

  void AddToBin(int32_t bin, uint64_t count);

  // Gives `visit` each bin that is in use, and its count, rising.
  template <typename Visit>
  void ForEach(Visit visit) const;

  std::vector<Page> pages_;  // rising
  size_t last_page_ = 0;     // in which the next value is likely to be too
  uint64_t count_ = 0;
};

}  // namespace tracerd::aggregate
