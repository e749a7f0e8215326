#include "daemon/subscriptions/counting_plan.h"

#include <fmt/format.h>

#include "daemon/kernel/cpus.h"
#include "daemon/state/times.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

namespace tracerd::subscriptions {
namespace {

constexpr uint64_t kLeastIntervalNs = 10 * kNsPerMs;

// So many fit one message.
constexpr size_t kMaxRows = 12'000;

absl::Status BadRequest(std::string_view message) {
  return InvalidArgument("BAD_REQUEST", message);
}

absl::Status CheckRequest(const v1::SubscribeRequest& request, const Settings& settings) {
  if (request.has_sampling() || request.has_aggregation() || request.count() != 0 ||
      request.stack() != 0 || !request.details().empty()) {
    return BadRequest(
        "a stream that counts has no events to send, so it takes no sampling, aggregation, count, "
        "stack or details");
  }
  const std::vector<uint32_t>& cpus = settings.target.cpus;
  const size_t cpu_count = cpus.empty() ? kernel::PresentCpus().size() : cpus.size();
  const size_t rows = settings.events.size() * (request.counting().per_cpu() ? cpu_count : 1);
  if (rows <= kMaxRows) return absl::OkStatus();
  return LimitExceeded(fmt::format(
      "that makes {} counts, and the limit is {}\n  name fewer events or CPUs", rows, kMaxRows));
}

absl::Status CheckInKernel(const Event& event, const Settings& settings) {
  if (settings.filter) {
    return BadRequest(fmt::format(
        "a filter cannot select among the occurrences of {}, which the kernel counts by itself\n  "
        "it is for probes, breakpoints, and tracepoints outside groups",
        Quoted(event.name)));
  }
  if (!settings.target.by_cgroup() || settings.target.uids.empty()) return absl::OkStatus();
  return InvalidArgument("BAD_TARGET",
                         fmt::format("the kernel cannot count {} for some users of a cgroup\n  "
                                     "name the users or the cgroup",
                                     Quoted(event.name)));
}

}  // namespace

absl::Status PlanCounting(const v1::SubscribeRequest& request, Settings& settings) {
  RETURN_IF_ERROR(CheckRequest(request, settings));
  auto plan = std::make_shared<CountingPlan>();
  plan->per_cpu = request.counting().per_cpu();
  ASSIGN_OR_RETURN(plan->interval_ns, state::ReadNs(request.counting().interval(), "the interval"));
  if (request.counting().has_interval() && plan->interval_ns < kLeastIntervalNs) {
    return BadRequest("the interval must be at least 10 ms");
  }
  plan->events = std::exchange(settings.events, {});
  const bool selects = settings.filter || !settings.target.uids.empty();
  for (uint32_t index = 0; index < plan->events.size(); ++index) {
    const Event& event = plan->events[index];
    if (event.IsEverywhere()) {
      return BadRequest(fmt::format(
          "{} reaches beyond the target, and the kernel's counters keep to it\n  leave out /all, "
          "and count the whole machine with -a",
          Quoted(event.name)));
    }
    if (!HasCounter(event) || (event.tracepoint && selects && event.group == 0)) {
      settings.events.push_back(event);
      continue;
    }
    RETURN_IF_ERROR(CheckInKernel(event, settings));
    counters::Counter counter =
        event.counter ? *event.counter
                      : counters::MakeCounter(event.name, v1::EVENT_KIND_TRACEPOINT,
                                              PERF_TYPE_TRACEPOINT, event.tracepoint->format.id);
    if (counter.not_supported.empty()) {
      plan->in_kernel.push_back({std::move(counter), event.group, index});
    }
  }
  settings.counting = std::move(plan);
  return absl::OkStatus();
}

}  // namespace tracerd::subscriptions
