// The stated limits of one site's fetch plan.

#pragma once

#include <cstddef>
#include <cstdint>

namespace tracerd::plan {

// Both leave room under the kernel's own limits, 128 and 3072, for what a back end adds.
inline constexpr size_t kMaxReads = 124;
inline constexpr size_t kMaxCapturedBytes = 3000;

// A block counts as one read for each this many of its units.
inline constexpr size_t kUnitsPerRead = 64;

// The memory accesses on the way to one capture.
inline constexpr size_t kMaxPointerDepth = 12;

// The kernel keeps an offset in 32 bits, and a block reaches a little beyond its own.
inline bool IsNearOffset(int64_t offset) { return offset > INT32_MIN && offset < INT32_MAX - 4096; }

inline constexpr size_t kMaxNodes = 16384;
inline constexpr size_t kMaxLeaves = 2048;

}  // namespace tracerd::plan
