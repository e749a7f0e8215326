// Reads a batch of columns. All checks happen once, in ReadBatch(), so that reading a cell needs
// none.

#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "lib/base/bytes.h"
#include "lib/base/status.h"
#include "lib/event/cell.h"
#include "lib/event/schema.h"
#include "tracerd/v1/event.pb.h"

namespace tracerd::event {

// The scalar of `size` bytes at `data`, in the form of Cell::bits.
inline uint64_t LoadScalar(const char* data, size_t size, bool is_signed) {
  const uint64_t bits = LoadUnsigned(data, size);
  return is_signed ? SignExtend(bits, size * 8) : bits;
}

struct ColumnView {
  const char* data = nullptr;
  const char* ends = nullptr;    // null for a scalar
  const char* status = nullptr;  // null if every row is whole
  uint32_t scalar_size = 0;
  bool is_signed = false;

  // The members of a Cell. Taken one by one they stay in registers, where a whole Cell does not.
  uint8_t Status(size_t row) const { return status == nullptr ? kWhole : status[row]; }
  uint64_t Bits(size_t row) const {
    return LoadScalar(data + row * scalar_size, scalar_size, is_signed);
  }
  std::string_view Bytes(size_t row) const {
    const uint32_t begin = row == 0 ? 0 : End(row - 1);
    return {data + begin, End(row) - begin};
  }

  bool is_scalar() const { return ends == nullptr; }
  uint32_t End(size_t row) const { return Load<uint32_t>(ends + row * sizeof(uint32_t)); }
};

inline constexpr uint16_t kNoStack = UINT16_MAX;

// What every event has, and where its fields are.
struct EventHead {
  uint64_t mono_ns;
  uint32_t row;  // within its table
  uint16_t table;
  uint16_t task;
  uint16_t cpu;
  uint16_t stack = kNoStack;
};

// Points into the batch that was read.
struct BatchView {
  std::vector<EventHead> events;
  std::vector<std::vector<ColumnView>> tables;  // a column for each leaf of the table's schema
};

// The leaves of a schema that passed ValidateFields(), or null if the id is not known.
using FindLeaves = std::function<const std::vector<Leaf>*(uint32_t schema_id)>;

// Fails with the reason BAD_BATCH unless every size, index and offset in `batch` is consistent.
absl::StatusOr<BatchView> ReadBatch(const v1::Batch& batch, const FindLeaves& find_leaves);

}  // namespace tracerd::event
