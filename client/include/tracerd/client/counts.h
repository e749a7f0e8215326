// Sampling and counting the events of the processor and of the kernel.

#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tracerd/client/time.h"

namespace tracerd::client {

// How a stream samples its counter events, such as "cycles", "page-faults" or "mem:0x404028". If it
// names none, it samples cycles, or the CPU clock on a machine that cannot.
//
// With neither rate, clocks and the processor's events are sampled 999 times a second, and the
// others at each occurrence.
struct Sampling {
  uint64_t frequency_hz = 0;  // samples in each second that a thread runs
  uint64_t period = 0;        // or else occurrences for each sample; nanoseconds for a clock
  bool registers = false;     // add the struct "regs" to each sample
};

// Makes a stream count its events in the kernel, and give Counts instead of batches.
struct Counting {
  std::optional<std::chrono::nanoseconds> interval;  // unset for one Counts, before the Summary
  bool per_cpu = false;
};

// What a counter has counted in some stretch of time.
struct Reading {
  // `raw`, scaled up where the event had to share the hardware. Unset if the event is not
  // supported, or waited for the hardware all the time.
  std::optional<uint64_t> value;
  uint64_t raw = 0;
  uint64_t enabled_ns = 0;  // how long it should have counted, summed over threads and CPUs
  uint64_t running_ns = 0;  // how long it did
};

struct Count {
  std::string event;            // with its modifiers
  std::optional<uint32_t> cpu;  // with Counting::per_cpu
  std::string not_supported;    // why this machine cannot count it; empty if it can
  Reading total;                // since the stream was ready
  Reading interval;             // since the previous Counts
  std::string unit;             // of a value times `scale`, such as "ns"; empty for occurrences
  double scale = 1;
  uint32_t group = 0;  // those with the same number above 0 count at exactly the same times
};

struct Counts {
  Time time;
  uint64_t elapsed_ns = 0;   // since the stream was ready
  uint64_t interval_ns = 0;  // since the previous Counts
  std::vector<Count> counts;
  bool last = false;  // the Summary follows
  std::string host;   // if it is remote
};

}  // namespace tracerd::client
