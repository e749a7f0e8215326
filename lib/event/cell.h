// One decoded value, between a record and a batch.

#pragma once

#include <cstdint>
#include <string_view>

namespace tracerd::event {

// A cell's status, as in `Column.status`. Any other value is a v1::MissingReason.
inline constexpr uint8_t kWhole = 0;
inline constexpr uint8_t kTruncated = 128;

// The value of one leaf. An event is a span of cells, one for each leaf of its schema.
struct Cell {
  // A scalar: sign-extended for KIND_INT and KIND_ENUM, zero-extended otherwise. A float has the
  // bits of its own width.
  uint64_t bits = 0;
  // A string, bytes or an array. Points into the record or its decoder, until the next record.
  std::string_view bytes;
  uint8_t status = kWhole;

  bool missing() const { return status != kWhole && status != kTruncated; }
};

}  // namespace tracerd::event
