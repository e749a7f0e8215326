// The reader's end of a perf ring buffer.

#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace tracerd::perf {

// Reads a ring that someone else has mapped. One thread at a time.
class RingCursor {
 public:
  // The size of `data` is a power of two.
  RingCursor(perf_event_mmap_page* header, std::span<const char> data)
      : header_(header), data_(data) {}

  size_t capacity() const { return data_.size(); }

  // The bytes that are ready. They are always whole records.
  size_t Available() const;

  // Moves `out.size()` bytes, as given by Available(), out of the ring. Returns the least free
  // space that the kernel can have found since the previous call.
  size_t Consume(std::span<char> out);

  // For a reader that copies only parts. The next record, of those that Available() has told of.
  // It lies in `scratch` if it wraps, and lasts until Skip().
  std::string_view Front(std::string& scratch) const;
  void Skip(size_t bytes);

 private:
  uint64_t Head() const;

  perf_event_mmap_page* header_;
  std::span<const char> data_;
};

}  // namespace tracerd::perf
