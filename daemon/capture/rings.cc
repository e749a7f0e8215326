#include "daemon/capture/rings.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>

#include "lib/base/units.h"

namespace tracerd::capture {

uint64_t DefaultRingBytes(size_t cpu_count) {
  constexpr uint64_t kKiB = 1024;
  constexpr uint64_t kMiB = 1024 * kKiB;
  return std::clamp(std::bit_floor(256 * kMiB / cpu_count), 512 * kKiB, 8 * kMiB);
}

Ring::Ring(uint32_t cpu, kernel::PerfEvent owner, std::span<char> mapping, size_t header_bytes)
    : cpu_(cpu),
      owner_(std::move(owner)),
      mapping_(mapping),
      cursor_(reinterpret_cast<perf_event_mmap_page*>(mapping.data()),
              mapping.subspan(header_bytes)) {}

Ring::~Ring() { munmap(mapping_.data(), mapping_.size()); }

Rings::Rings(uint64_t ring_bytes) : ring_bytes_(std::bit_ceil(ring_bytes)) {}

absl::StatusOr<std::shared_ptr<Ring>> Rings::ForCpu(uint32_t cpu) {
  const std::scoped_lock lock(mutex_);
  if (std::shared_ptr<Ring> ring = rings_[cpu].lock()) return ring;

  // An owner that observes the daemon, unlike one that observes the CPU, survives the CPU's going
  // offline, and can be opened while it is.
  ASSIGN_OR_RETURN(kernel::PerfEvent owner,
                   kernel::PerfEvent::Open(perf::RingOwnerAttributes(ring_bytes_ / 4),
                                           {.tid = getpid()}, static_cast<int>(cpu)));
  const size_t header_bytes = getpagesize();
  const size_t size = header_bytes + ring_bytes_;
  void* mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, owner.fd(), 0);
  if (mapping == MAP_FAILED) {
    return ErrnoError(
        errno, fmt::format("cannot lock a ring of {} (see --ring-size)", FormatSize(ring_bytes_)));
  }
  auto ring = std::make_shared<Ring>(cpu, std::move(owner),
                                     std::span(static_cast<char*>(mapping), size), header_bytes);
  rings_[cpu] = ring;
  return ring;
}

std::vector<std::shared_ptr<Ring>> Rings::All() {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<Ring>> all;
  all.reserve(rings_.size());
  for (const auto& [cpu, weak] : rings_) {
    if (std::shared_ptr<Ring> ring = weak.lock()) all.push_back(std::move(ring));
  }
  return all;
}

}  // namespace tracerd::capture
