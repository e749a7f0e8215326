// The series of an aggregation by key, within a limit on their number and their memory.
//
// A key that is shown has all its events. So once one key has gone to the overflow series, no new
// one is let in, and a series that outgrows the memory moves there whole.

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "lib/aggregate/statistics.h"
#include "lib/base/status.h"
#include "tracerd/v1/aggregate.pb.h"

namespace tracerd::aggregate {

class Table {
 public:
  struct Row {
    uint64_t count = 0;
    std::vector<Statistics> statistics;

    size_t bytes() const {
      size_t sum = 0;
      for (const Statistics& one : statistics) sum += one.bytes();
      return sum;
    }
  };

  Table(size_t measures, size_t max_keys, size_t max_bytes);

  // Has `change` add to the row of `key`. The empty key, of an aggregation without `by`, is always
  // there.
  template <typename Change>
  void Update(const std::string& key, Change change) {
    Row* row = key.empty() ? nullptr : Find(key);
    if (row == nullptr) return change(rest_);
    const size_t before = row->bytes();
    change(*row);
    bytes_ += row->bytes() - before;
    if (bytes_ > max_bytes_) [[unlikely]]
      Evict(key);
  }

  void Clear();
  size_t key_count() const { return rows_.size(); }

  // Sets `series` and `count`. `by`, `measures` and `quantiles` must be set already.
  void Write(bool sketches, v1::Aggregate& result) const;

 private:
  Row* Find(const std::string& key);
  size_t FixedBytes(const std::string& key) const;
  void Evict(const std::string& key);

  const size_t max_keys_;
  const size_t max_bytes_;
  absl::flat_hash_map<std::string, Row> rows_;
  Row rest_;  // the overflow series, or the only one
  size_t bytes_ = 0;
  bool is_closed_ = false;
};

// Adds up whole results. Fails unless they have the same keys, fields, units and buckets.
absl::StatusOr<v1::Aggregate> Sum(std::span<const v1::Aggregate> results);

}  // namespace tracerd::aggregate
