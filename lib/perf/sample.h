// The parts of a sample beyond those that every record has. Which there are depends on its event.
//
// No event may ask for PERF_SAMPLE_IP, which would move the thread and the time. The instruction's
// address is the first of a callchain instead.

#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "lib/perf/record.h"

namespace tracerd::perf {

// What has to be known of an event to read its samples.
struct SampleLayout {
  uint64_t sample_type = 0;
  uint64_t user_registers = 0;  // masks of PERF_REG_X86_ bits
  uint64_t interrupt_registers = 0;

  static SampleLayout Of(const perf_event_attr& attributes) {
    return {attributes.sample_type, attributes.sample_regs_user, attributes.sample_regs_intr};
  }
};

// What the event did not ask for, or the kernel could not give, is zero or empty.
struct Sample {
  uint64_t address = 0;
  uint64_t period = 0;
  std::string_view callchain;  // 64-bit words: addresses, and PERF_CONTEXT_ marks before them
  std::string_view raw;
  uint64_t user_abi = PERF_SAMPLE_REGS_ABI_NONE;
  std::string_view user_registers;  // a 64-bit word for each bit of the mask, lowest first
  std::string_view user_stack;      // from the stack pointer up, as far as it could be copied
  bool user_stack_is_full = false;  // there may be more
  std::string_view interrupt_registers;

  uint64_t user_ip = 0;  // from `user_registers`

  // The first address of the callchain, or else that at which user code was running.
  std::optional<uint64_t> Ip() const;
};

// Knows ADDR, PERIOD, CALLCHAIN, RAW, REGS_USER, STACK_USER and REGS_INTR. Gives nothing if the
// record is too short.
std::optional<Sample> ParseSample(const Record& record, const SampleLayout& layout);

}  // namespace tracerd::perf
