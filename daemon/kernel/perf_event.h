// One open perf event.

#pragma once

#include <cstdint>
#include <string>

#include "lib/base/fd.h"
#include "lib/base/status.h"
#include "lib/perf/attributes.h"

namespace tracerd::kernel {

// Whom an event observes: one thread, one cgroup, or else everything on the CPU.
struct Subject {
  int tid = -1;
  int cgroup_fd = -1;
};

class PerfEvent {
 public:
  // Fails with NOT_FOUND if the thread has gone, and with UNAVAILABLE if the CPU is offline.
  static absl::StatusOr<PerfEvent> Open(perf_event_attr attributes, Subject subject, int cpu,
                                        int leader_fd = -1);

  int fd() const { return fd_.get(); }

  // The id that its records carry.
  absl::StatusOr<uint64_t> Id() const;

  absl::Status WriteTo(const PerfEvent& ring_owner) const;
  absl::Status SetFilter(const std::string& filter) const;
  absl::Status Enable() const;

  // Includes the events that tasks inherited from this one.
  perf::Counts Read() const;

 private:
  explicit PerfEvent(UniqueFd fd) : fd_(std::move(fd)) {}

  UniqueFd fd_;
};

}  // namespace tracerd::kernel
