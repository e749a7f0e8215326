// Reading a thread's own counter without a system call, through the first page of its mapping.

#pragma once

#include <linux/perf_event.h>

#include <atomic>
#include <cstdint>
#include <optional>

#include "lib/base/bytes.h"
#include "lib/counters/reading.h"

namespace tracerd::counters {

// Nothing if only read() can tell: the counter is not in the hardware at this moment, the
// instruction is not allowed, or the counter has had to share and the page has no clock.
//
// `processor` has Counter(index) for rdpmc, and Cycles() for rdtsc.
template <typename Processor>
std::optional<Reading> ReadUserPage(const perf_event_mmap_page& page, Processor&& processor) {
  const auto sequence = [&] {
    // The kernel writes the page only on this thread's CPU, so only the compiler could reorder.
    // Pairs with the barriers around `lock` in the kernel's perf_event_update_userpage().
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const uint32_t lock = *static_cast<const volatile uint32_t*>(&page.lock);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return lock;
  };
  const auto attempt = [&]() -> std::optional<Reading> {
    // Each is read once, since it may change at any moment.
    const uint32_t index = *static_cast<const volatile uint32_t*>(&page.index);
    const uint16_t width = *static_cast<const volatile uint16_t*>(&page.pmc_width);
    if (page.cap_user_rdpmc == 0 || index == 0 || width == 0 || width > 64) return std::nullopt;
    Reading reading{0, page.time_enabled, page.time_running};
    if (page.cap_user_time != 0) {
      uint64_t cycles = processor.Cycles();
      if (page.cap_user_time_short != 0) {
        cycles = page.time_cycles + ((cycles - page.time_cycles) & page.time_mask);
      }
      const uint64_t since_ns =
          page.time_offset +
          static_cast<uint64_t>(__uint128_t{cycles} * page.time_mult >> (page.time_shift & 63));
      reading.enabled_ns += since_ns;
      reading.running_ns += since_ns;
    } else if (reading.enabled_ns != reading.running_ns) {
      return std::nullopt;
    }
    // The register starts at minus the period, so it is negative until it overflows.
    reading.raw = static_cast<uint64_t>(page.offset) +
                  static_cast<uint64_t>(SignExtend(processor.Counter(index - 1), width));
    return reading;
  };
  for (;;) {
    const uint32_t before = sequence();
    const std::optional<Reading> reading = attempt();
    if (sequence() == before) return reading;
  }
}

}  // namespace tracerd::counters
