#include "daemon/subscriptions/system_calls.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "daemon/syscalls/channels.h"
#include "daemon/syscalls/copier.h"
#include "daemon/syscalls/plan.h"
#include "daemon/syscalls/row.h"

namespace tracerd::subscriptions {

Event SystemCallEvent() {
  return {
      .name = syscalls::kEventName,
      .tracepoint = std::make_shared<Tracepoint>(Tracepoint{.fields = syscalls::EventFields()})};
}

absl::StatusOr<PlannedUnit> PlanSystemCalls(kernel::Kernel& kernel) {
  ASSIGN_OR_RETURN(syscalls::Plan plan, syscalls::MakePlan(kernel));
  PlannedUnit planned{.plan = std::move(plan.source)};
  for (const pipeline::Channel& channel : planned.plan.channels) {
    planned.prices.push_back({Price{.is_event = pipeline::CostsAnEvent(channel.role)}});
  }
  if (!plan.kprobe.empty()) {
    planned.prices.back()[0].trap = capture::kKretprobe;
    planned.kprobes.push_back(plan.kprobe);
  }
  return planned;
}

void AddSystemCallNotices(const kernel::Kernel& kernel, const std::vector<Event>& events,
                          Reports& notices) {
  if (std::ranges::count(events, syscalls::kEventName, &Event::name) == 0) return;
  const absl::Status bpf = syscalls::Copier::Check();
  if (bpf.ok()) return;
  const char* paths =
      syscalls::HasStringFields(kernel.tracefs)
          ? ", paths are cut at 63 bytes, and a '.' in a path may stand for an unprintable byte"
      : kernel.features.kretprobes.available
          ? ""
          : ", and so are paths, since the kernel has neither kprobes nor string fields";
  notices.push_back(MakeNotice("no_bpf", syscalls::kEventName,
                               fmt::format("{}; without BPF, socket addresses are missing{}; for "
                                           "the service, the drop-in bpf.conf allows it",
                                           MessageOf(bpf), paths)));
}

}  // namespace tracerd::subscriptions
