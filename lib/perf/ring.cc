#include "lib/perf/ring.h"

#include <algorithm>
#include <atomic>

#include "lib/base/bytes.h"

namespace tracerd::perf {

uint64_t RingCursor::Head() const {
  // Pairs with the write barrier in the kernel's perf_output_put_handle().
  return std::atomic_ref(header_->data_head).load(std::memory_order_acquire);
}

size_t RingCursor::Available() const {
  return std::min<uint64_t>(Head() - header_->data_tail, data_.size());
}

size_t RingCursor::Consume(std::span<char> out) {
  const uint64_t tail = header_->data_tail;
  const size_t start = tail & (data_.size() - 1);
  const size_t first = std::min(out.size(), data_.size() - start);
  std::copy_n(data_.data() + start, first, out.data());
  std::copy_n(data_.data(), out.size() - first, out.data() + first);

  // Pairs with the kernel's load of data_tail in __perf_output_begin(). Sequential consistency also
  // keeps the load of the head below after it, so that a ring that filled during the copy is seen.
  std::atomic_ref(header_->data_tail).store(tail + out.size(), std::memory_order_seq_cst);
  return data_.size() - std::min<uint64_t>(Head() - tail, data_.size());
}

std::string_view RingCursor::Front(std::string& scratch) const {
  const size_t start = header_->data_tail & (data_.size() - 1);
  // Records are aligned to the size of a header, so that never wraps.
  const size_t size =
      std::min<size_t>(Load<perf_event_header>(data_.data() + start).size, data_.size());
  const size_t first = std::min(size, data_.size() - start);
  if (first == size) return {data_.data() + start, size};
  return scratch.assign(data_.data() + start, first).append(data_.data(), size - first);
}

void RingCursor::Skip(size_t bytes) {
  // Pairs with the kernel's load of data_tail in __perf_output_begin().
  std::atomic_ref(header_->data_tail).store(header_->data_tail + bytes, std::memory_order_release);
}

}  // namespace tracerd::perf
