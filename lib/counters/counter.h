// Counter events: all that perf_event_open offers besides tracefs events, and how they are written.
//
//   cycles  page-faults  LLC-load-misses  r1a8  cpu/event=0xa8,umask=1/  mem:0x404028/4:w
//
// Each may end in modifiers, as in `cycles:u` and `cpu/event=0x3c/k`.

#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/status.h"
#include "tracerd/v1/probe.pb.h"

namespace tracerd::counters {

inline constexpr size_t kMaxWordBytes = 200;
inline constexpr char kPmuFolder[] = "/sys/bus/event_source/devices";

struct Counter {
  std::string name;
  v1::EventKind kind{};
  perf_event_attr attributes{};  // only those that say what is counted
  std::string description;
  std::string unit;  // of a count times `scale`; empty for occurrences
  double scale = 1;
  std::string not_supported;  // why, once that is known

  std::vector<uint32_t> cpus;  // the only ones that have it; empty for all
  bool machine_wide = false;   // its PMU belongs to no core, and cannot tell tasks apart
  // Where the cores are of several kinds, the type of the PMU that counts it on each CPU.
  std::map<uint32_t, uint32_t> pmu_by_cpu;

  // A breakpoint is on this variable. `bp_addr` is then an offset, and `bp_len` may be 0.
  std::string variable;

  bool IsSoftware(uint64_t config) const {
    return attributes.type == PERF_TYPE_SOFTWARE && attributes.config == config;
  }
  bool IsClock() const {
    return IsSoftware(PERF_COUNT_SW_CPU_CLOCK) || IsSoftware(PERF_COUNT_SW_TASK_CLOCK);
  }
  // Whether it takes one of a PMU's few registers.
  bool InHardware() const {
    return attributes.type != PERF_TYPE_SOFTWARE && attributes.type != PERF_TYPE_TRACEPOINT &&
           attributes.type != PERF_TYPE_BREAKPOINT;
  }
  bool DependsOnCpu() const { return !cpus.empty() || !pmu_by_cpu.empty(); }

  // Makes `fitted`, which began as `attributes`, suit that CPU. False if the CPU has no such event.
  bool FitToCpu(uint32_t cpu, perf_event_attr& fitted) const;
};

Counter MakeCounter(std::string name, v1::EventKind kind, uint32_t type, uint64_t config);

struct Vocabulary {
  std::string pmu_folder = kPmuFolder;
  // The word could also name a function, so `rc0` is no raw code, though `r0c0` is.
  bool may_be_spec = false;
  // Knows further names, without modifiers. May be null.
  std::function<std::optional<Counter>(const std::string& name)> more;
};

// Nothing if the word is not a counter event, and an error if it is a malformed one.
absl::StatusOr<std::optional<Counter>> ParseCounter(std::string_view word,
                                                    const Vocabulary& vocabulary = {});

// An error with the reason BAD_EVENT.
absl::Status BadEvent(std::string_view word, std::string_view problem);

}  // namespace tracerd::counters
