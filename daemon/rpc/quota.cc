#include "daemon/rpc/quota.h"

#include <fmt/format.h>

#include <cmath>

#include "lib/aggregate/spec.h"
#include "lib/base/units.h"

namespace tracerd::rpc {
namespace {

constexpr double kRounding = 1e-9;

// The part of the quota that the request's budget takes.
absl::StatusOr<double> FitBudget(v1::SubscribeRequest& request, std::optional<double> most,
                                 double held, const subscriptions::DefaultBudgets& defaults) {
  if (!request.recorder().empty() || std::isinf(most.value_or(0))) return 0;
  const bool named = request.budget().has_cpu_share() || request.budget().unlimited();
  if (!named && (request.target().start_at_exec() || defaults.each > most.value_or(INFINITY))) {
    request.mutable_budget()->set_cpu_share(std::min(defaults.each, most.value_or(INFINITY)));
  }
  const v1::Budget& budget = request.budget();
  const bool own = budget.has_cpu_share() || budget.unlimited();
  if (!own && !most) return 0;  // the daemon's limit on all together bounds these
  const double share = budget.unlimited() ? INFINITY : own ? budget.cpu_share() : defaults.each;
  if (!most && share > defaults.each) {
    return probes::OverQuota("max_budget",
                             fmt::format("the default of {:g}% for a stream", 100 * defaults.each));
  }
  const double limit = most.value_or(defaults.all);
  if (share > 0 && held + share <= limit + kRounding) return share;
  return probes::OverQuota("max_budget", fmt::format("{:g}%", 100 * limit));
}

}  // namespace

uint64_t SeriesBytes(const v1::SubscribeRequest& request) {
  return request.has_aggregation() ? aggregate::MemoryLimit(request.aggregation()) : 0;
}

absl::StatusOr<Usage> Fit(v1::SubscribeRequest& request, const access::Quota& quota,
                          const Usage& holds, const subscriptions::DefaultBudgets& defaults,
                          uint64_t more_bytes) {
  if (holds.streams >= quota.streams) {
    return probes::OverQuota("max_streams", std::to_string(quota.streams));
  }
  more_bytes += SeriesBytes(request);
  const uint64_t room =
      quota.queue_bytes - std::min(quota.queue_bytes, holds.queue_bytes + more_bytes);
  if (request.queue_bytes() == 0 && room < subscriptions::kDefaultQueueBytes) {
    request.set_queue_bytes(std::max(room, subscriptions::kMinQueueBytes));
  }
  const uint64_t queue_bytes = request.queue_bytes() == 0
                                   ? subscriptions::kDefaultQueueBytes
                                   : std::min(request.queue_bytes(), subscriptions::kMaxQueueBytes);
  if (queue_bytes > room) return probes::OverQuota("max_queue_size", FormatSize(quota.queue_bytes));
  ASSIGN_OR_RETURN(const double budget, FitBudget(request, quota.budget, holds.budget, defaults));
  return Usage{.streams = 1, .queue_bytes = queue_bytes + more_bytes, .budget = budget};
}

}  // namespace tracerd::rpc
