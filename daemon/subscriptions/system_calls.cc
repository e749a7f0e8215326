#include "daemon/subscriptions/system_calls.h"

#include <algorithm>
#include <memory>
#include <utility>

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

void AddSystemCallNotices(const std::vector<Event>& events, Reports& notices) {
  if (std::ranges::count(events, syscalls::kEventName, &Event::name) == 0) return;
  const absl::Status bpf = syscalls::Copier::Check();
  if (bpf.ok()) return;
  notices.push_back(MakeNotice(
      "no_bpf", syscalls::kEventName,
      MessageOf(bpf) +
          "; socket addresses will be missing, and so will paths if the kernel has neither kprobes "
          "nor string fields; for the service, the drop-in bpf.conf allows BPF"));
}

}  // namespace tracerd::subscriptions
