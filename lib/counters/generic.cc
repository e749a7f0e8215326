#include "lib/counters/generic.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace tracerd::counters {
namespace {

struct Named {
  const char* name;
  uint64_t config;
  const char* description;
};

constexpr Named kHardware[] = {
    {"cycles", PERF_COUNT_HW_CPU_CYCLES, "Processor cycles"},
    {"instructions", PERF_COUNT_HW_INSTRUCTIONS, "Instructions retired"},
    {"cache-references", PERF_COUNT_HW_CACHE_REFERENCES, "Accesses, mostly of the last cache"},
    {"cache-misses", PERF_COUNT_HW_CACHE_MISSES, "Misses, mostly of the last cache"},
    {"branches", PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "Branches retired"},
    {"branch-misses", PERF_COUNT_HW_BRANCH_MISSES, "Mispredicted branches"},
    {"bus-cycles", PERF_COUNT_HW_BUS_CYCLES, "Bus cycles"},
    {"stalled-cycles-frontend", PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, "Cycles that issue nothing"},
    {"stalled-cycles-backend", PERF_COUNT_HW_STALLED_CYCLES_BACKEND, "Cycles that retire nothing"},
    {"ref-cycles", PERF_COUNT_HW_REF_CPU_CYCLES, "Cycles at the nominal frequency"},
};

constexpr Named kSoftware[] = {
    {"cpu-clock", PERF_COUNT_SW_CPU_CLOCK, "Nanoseconds on a CPU, by its timer"},
    {"task-clock", PERF_COUNT_SW_TASK_CLOCK, "Nanoseconds on a CPU, by the task's clock"},
    {"page-faults", PERF_COUNT_SW_PAGE_FAULTS, "Page faults"},
    {"minor-faults", PERF_COUNT_SW_PAGE_FAULTS_MIN, "Page faults that needed no I/O"},
    {"major-faults", PERF_COUNT_SW_PAGE_FAULTS_MAJ, "Page faults that needed I/O"},
    {"context-switches", PERF_COUNT_SW_CONTEXT_SWITCHES, "Times that a task left its CPU"},
    {"cpu-migrations", PERF_COUNT_SW_CPU_MIGRATIONS, "Times that a task moved to another CPU"},
    {"cgroup-switches", PERF_COUNT_SW_CGROUP_SWITCHES, "Switches to a task of another cgroup"},
    {"alignment-faults", PERF_COUNT_SW_ALIGNMENT_FAULTS, "Unaligned accesses fixed by the kernel"},
    {"emulation-faults", PERF_COUNT_SW_EMULATION_FAULTS, "Instructions emulated by the kernel"},
};

constexpr std::pair<std::string_view, std::string_view> kOtherNames[] = {
    {"cpu-cycles", "cycles"},
    {"branch-instructions", "branches"},
    {"idle-cycles-frontend", "stalled-cycles-frontend"},
    {"idle-cycles-backend", "stalled-cycles-backend"},
    {"faults", "page-faults"},
    {"cs", "context-switches"},
    {"migrations", "cpu-migrations"},
};

constexpr Named kCaches[] = {
    {"L1-dcache", PERF_COUNT_HW_CACHE_L1D, "the first data cache"},
    {"L1-icache", PERF_COUNT_HW_CACHE_L1I, "the first instruction cache"},
    {"LLC", PERF_COUNT_HW_CACHE_LL, "the last cache"},
    {"dTLB", PERF_COUNT_HW_CACHE_DTLB, "the data TLB"},
    {"iTLB", PERF_COUNT_HW_CACHE_ITLB, "the instruction TLB"},
    {"branch", PERF_COUNT_HW_CACHE_BPU, "the branch predictor"},
    {"node", PERF_COUNT_HW_CACHE_NODE, "the local memory"},
};

struct Operation {
  const char* one;
  const char* many;
  const char* title;
  uint64_t code;
};

constexpr Operation kOperations[] = {
    {"load", "loads", "Loads", PERF_COUNT_HW_CACHE_OP_READ},
    {"store", "stores", "Stores", PERF_COUNT_HW_CACHE_OP_WRITE},
    {"prefetch", "prefetches", "Prefetches", PERF_COUNT_HW_CACHE_OP_PREFETCH},
};

bool CanDo(uint64_t cache, uint64_t operation) {
  if (cache == PERF_COUNT_HW_CACHE_L1I) return operation != PERF_COUNT_HW_CACHE_OP_WRITE;
  return operation == PERF_COUNT_HW_CACHE_OP_READ ||
         (cache != PERF_COUNT_HW_CACHE_ITLB && cache != PERF_COUNT_HW_CACHE_BPU);
}

std::vector<Counter> MakeAll() {
  std::vector<Counter> all;
  const auto add = [&](std::string name, v1::EventKind kind, uint32_t type, uint64_t config,
                       std::string description) {
    Counter& counter = all.emplace_back(MakeCounter(std::move(name), kind, type, config));
    counter.description = std::move(description);
    if (counter.IsClock()) counter.unit = "ns";
  };
  for (const Named& one : kSoftware) {
    add(one.name, v1::EVENT_KIND_SOFTWARE, PERF_TYPE_SOFTWARE, one.config, one.description);
  }
  for (const Named& one : kHardware) {
    add(one.name, v1::EVENT_KIND_HARDWARE, PERF_TYPE_HARDWARE, one.config, one.description);
  }
  for (const Named& cache : kCaches) {
    for (const Operation& operation : kOperations) {
      if (!CanDo(cache.config, operation.code)) continue;
      const uint64_t config = cache.config | operation.code << 8;
      add(fmt::format("{}-{}", cache.name, operation.many), v1::EVENT_KIND_CACHE,
          PERF_TYPE_HW_CACHE, config, fmt::format("{} in {}", operation.title, cache.description));
      add(fmt::format("{}-{}-misses", cache.name, operation.one), v1::EVENT_KIND_CACHE,
          PERF_TYPE_HW_CACHE, config | uint64_t{PERF_COUNT_HW_CACHE_RESULT_MISS} << 16,
          fmt::format("{} that missed {}", operation.title, cache.description));
    }
  }
  return all;
}

}  // namespace

const std::vector<Counter>& GenericCounters() {
  static const std::vector<Counter> kAll = MakeAll();
  return kAll;
}

std::optional<Counter> FindGeneric(std::string_view name) {
  for (const auto& [other, first] : kOtherNames) {
    if (name == other) name = first;
  }
  const auto found = std::ranges::find(GenericCounters(), name, &Counter::name);
  return found != GenericCounters().end() ? std::optional(*found) : std::nullopt;
}

}  // namespace tracerd::counters
