// One field's values in one series. Integers are summed exactly, in 128 bits.

#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lib/aggregate/sketch.h"
#include "lib/spec/filter.h"
#include "tracerd/v1/aggregate.pb.h"

namespace tracerd::aggregate {

using spec::WideInt;

class Statistics {
 public:
  // `bounds` are those of the histogram, if there is one, and the same in every call.
  void AddInteger(WideInt value, std::span<const double> bounds);  // which fits in 64 bits
  void AddReal(double value, std::span<const double> bounds);
  void AddMissing() { ++missing_; }

  void Merge(const Statistics& other);
  // Returns false if `wire` does not fit `measure`.
  bool Merge(const v1::Statistics& wire, const v1::Measure& measure);

  // `quantiles` are rising.
  void Write(const v1::Measure& measure, std::span<const double> quantiles, bool with_sketch,
             v1::Statistics& wire) const;

  // What it has taken from the heap.
  size_t bytes() const { return sketch_.bytes() + buckets_.size() * sizeof(uint64_t); }

 private:
  static constexpr WideInt kBeyondAny = WideInt{1} << 100;

  void Place(double value, std::span<const double> bounds);
  void WriteFigures(v1::Statistics& wire) const;

  uint64_t count_ = 0;
  uint64_t missing_ = 0;
  // A rebuild can change a field's type, so there may be values of both kinds.
  bool has_reals_ = false;
  WideInt integer_sum_ = 0;
  WideInt integer_min_ = kBeyondAny;
  WideInt integer_max_ = -kBeyondAny;
  long double real_sum_ = 0;
  double real_min_ = INFINITY;
  double real_max_ = -INFINITY;
  std::vector<uint64_t> buckets_;  // empty until there is a value
  Sketch sketch_;
};

}  // namespace tracerd::aggregate
