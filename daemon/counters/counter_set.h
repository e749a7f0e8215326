// Perf events that only count: one for each event, and each thread, cgroup or CPU of a target.

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "daemon/capture/target.h"
#include "daemon/kernel/perf_event.h"
#include "lib/counters/counter.h"
#include "lib/counters/reading.h"

namespace tracerd::counters {

struct Wanted {
  Counter counter;
  uint32_t group = 0;  // 0 for none; the members of a group are neighbours
  uint32_t index = 0;  // names it in Readings
};

// By Wanted::index, and by CPU where that was asked for.
using Row = std::pair<uint32_t, std::optional<uint32_t>>;
using Readings = std::map<Row, Reading>;

// One thread at a time. Destroying it can take the kernel long.
class CounterSet {
 public:
  // The events wait for Start(), or for the target's exec. `target.uids` selects among the threads
  // that exist now.
  static absl::StatusOr<std::unique_ptr<CounterSet>> Open(std::span<const Wanted> wanted,
                                                          const capture::Target& target,
                                                          bool per_cpu);

  void Start();
  void Stop();

  // Adds what has been counted so far. No figure ever falls.
  void AddTo(Readings& readings);

  // Whether threads were born too fast to be sure of all of them.
  bool may_miss() const { return may_miss_; }

 private:
  class Opener;

  struct Member {
    kernel::PerfEvent event;
    Row row;
    bool leads = false;
    bool shares_hardware = false;
    Reading last;
  };

  // The events of one thread or cgroup, on one CPU or on any.
  struct Place {
    std::vector<Member> members;
    // A thread's event for one CPU is enabled also while the thread runs elsewhere. This one needs
    // no hardware, so its running time is how long they should have run.
    std::optional<kernel::PerfEvent> clock;
    bool waits_for_exec = false;
  };

  std::vector<Place> places_;
  bool may_miss_ = false;
};

}  // namespace tracerd::counters
