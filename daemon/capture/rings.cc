#include "daemon/capture/rings.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>

#include "daemon/kernel/cpus.h"
#include "lib/base/units.h"

namespace tracerd::capture {
namespace {

constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = 1024 * kKiB;

// Four times an event ring, or less where that would lock over 256 MiB in all.
uint64_t StackRingBytes(uint64_t ring_bytes) {
  const uint64_t share = std::bit_floor(256 * kMiB / kernel::PresentCpus().size());
  return std::max({std::min(4 * ring_bytes, share), ring_bytes, kMiB});
}

}  // namespace

uint64_t DefaultRingBytes(size_t cpu_count) {
  return std::clamp(std::bit_floor(256 * kMiB / cpu_count), 512 * kKiB, 8 * kMiB);
}

Ring::Ring(uint32_t cpu, RingKind kind, kernel::PerfEvent owner, std::span<char> mapping,
           size_t header_bytes)
    : cpu_(cpu),
      kind_(kind),
      owner_(std::move(owner)),
      mapping_(mapping),
      cursor_(reinterpret_cast<perf_event_mmap_page*>(mapping.data()),
              mapping.subspan(header_bytes)) {}

Ring::~Ring() { munmap(mapping_.data(), mapping_.size()); }

Rings::Rings(uint64_t ring_bytes)
    : ring_bytes_(std::bit_ceil(ring_bytes)), stack_ring_bytes_(StackRingBytes(ring_bytes_)) {}

absl::StatusOr<std::shared_ptr<Ring>> Rings::ForCpu(uint32_t cpu, RingKind kind) {
  const std::scoped_lock lock(mutex_);
  if (std::shared_ptr<Ring> ring = rings_[{cpu, kind}].lock()) return ring;
  const uint64_t bytes = kind == RingKind::kEvents ? ring_bytes_ : stack_ring_bytes_;

  // An owner that observes the daemon, unlike one that observes the CPU, survives the CPU's going
  // offline, and can be opened while it is.
  ASSIGN_OR_RETURN(kernel::PerfEvent owner,
                   kernel::PerfEvent::Open(
                       perf::RingOwnerAttributes(bytes / (kind == RingKind::kEvents ? 4 : 16)),
                       {.tid = getpid()}, static_cast<int>(cpu)));
  const size_t header_bytes = getpagesize();
  const size_t size = header_bytes + bytes;
  void* mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, owner.fd(), 0);
  if (mapping == MAP_FAILED) {
    return ErrnoError(errno,
                      fmt::format("cannot lock a ring of {} (see --ring-size)", FormatSize(bytes)));
  }
  auto ring = std::make_shared<Ring>(cpu, kind, std::move(owner),
                                     std::span(static_cast<char*>(mapping), size), header_bytes);
  rings_[{cpu, kind}] = ring;
  return ring;
}

std::vector<std::shared_ptr<Ring>> Rings::All() {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<Ring>> all;
  all.reserve(rings_.size());
  for (const auto& [key, weak] : rings_) {
    if (std::shared_ptr<Ring> ring = weak.lock()) all.push_back(std::move(ring));
  }
  return all;
}

}  // namespace tracerd::capture
