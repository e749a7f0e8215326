// One perf ring for each CPU, which all events share, and two more for the stacks that would crowd
// them out.

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "daemon/kernel/perf_event.h"
#include "lib/perf/ring.h"

namespace tracerd::capture {

inline constexpr uint64_t kMinRingBytes = 16 * 1024;
inline constexpr uint64_t kMaxRingBytes = uint64_t{1} << 30;

// 8 MiB, or less where that would lock over 256 MiB in all.
uint64_t DefaultRingBytes(size_t cpu_count);

enum class RingKind {
  kEvents,
  kWideEvents,  // samples that hold their own stacks
  kTwins,       // see stacks::TwinStore
};

class Ring {
 public:
  Ring(uint32_t cpu, RingKind kind, kernel::PerfEvent owner, std::span<char> mapping,
       size_t header_bytes);
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring();

  uint32_t cpu() const { return cpu_; }
  RingKind kind() const { return kind_; }

  // Becomes readable when the ring is a quarter full, or sooner.
  const kernel::PerfEvent& owner() const { return owner_; }

  // Belongs to the thread that drains.
  perf::RingCursor& cursor() { return cursor_; }

 private:
  uint32_t cpu_;
  RingKind kind_;
  kernel::PerfEvent owner_;
  std::span<char> mapping_;
  perf::RingCursor cursor_;
};

// Thread-safe. A ring is made when it is needed, and goes with its last holder.
class Rings {
 public:
  // `ring_bytes` is rounded up to a power of two.
  explicit Rings(uint64_t ring_bytes);

  uint64_t ring_bytes() const { return ring_bytes_; }

  absl::StatusOr<std::shared_ptr<Ring>> ForCpu(uint32_t cpu, RingKind kind = RingKind::kEvents);
  std::vector<std::shared_ptr<Ring>> All();

 private:
  const uint64_t ring_bytes_;
  const uint64_t stack_ring_bytes_;
  std::mutex mutex_;
  std::map<std::pair<uint32_t, RingKind>, std::weak_ptr<Ring>> rings_;
};

}  // namespace tracerd::capture
