// Offers the event `tracerd:syscall` as if it were a tracepoint.

#pragma once

#include <vector>

#include "daemon/kernel/kernel.h"
#include "daemon/subscriptions/reporter.h"
#include "daemon/subscriptions/unit.h"
#include "lib/syscalls/table.h"

namespace tracerd::subscriptions {

Event SystemCallEvent();

inline bool IsSystemCalls(const Unit& unit) {
  return unit.tracepoint != nullptr && unit.names[0] == syscalls::kEventName;
}

absl::StatusOr<PlannedUnit> PlanSystemCalls(kernel::Kernel& kernel);

// Says what a stream of these events will lack, if the daemon cannot use BPF.
void AddSystemCallNotices(const kernel::Kernel& kernel, const std::vector<Event>& events,
                          Reports& notices);

}  // namespace tracerd::subscriptions
