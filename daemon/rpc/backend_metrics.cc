// The calls about metrics, and about the daemon's own health.

#include <string_view>

#include "absl/strings/ascii.h"
#include "daemon/rpc/backend.h"
#include "lib/event/timestamp.h"

namespace tracerd::rpc {
namespace {

std::string NameOf(int probe_state) {
  constexpr std::string_view kPrefix = "PROBE_STATE_";
  return absl::AsciiStrToLower(v1::ProbeState_Name(probe_state).substr(kPrefix.size()));
}

}  // namespace

absl::StatusOr<Backend::Caller> Backend::AuthorizeMetric(const internal::StoredMetric& metric,
                                                         v1::SubscribeRequest& request) {
  const v1::MetricSpec& spec = metric.spec();
  if (!metric.has_identity()) return Caller{.user = metric.creator(), .metric = spec.name()};
  v1::AddMetricRequest addition;
  *addition.mutable_spec() = spec;
  ASSIGN_OR_RETURN(Permits permits, gate_.Permits({metric.identity(), metric.creator()}, addition));
  permits[0].caller.metric = spec.name();
  return FitUnattended(permits[0], request, 0);
}

absl::StatusOr<v1::AddMetricResponse> Backend::Call(v1::AddMetricRequest request,
                                                    const Caller& caller) {
  RETURN_IF_ERROR(tracing());
  RETURN_IF_ERROR(Translate(*request.mutable_spec()->mutable_subscription(), caller));
  return metrics_->Add(std::move(request), caller);
}

absl::StatusOr<v1::ListMetricsResponse> Backend::Call(const v1::ListMetricsRequest& request,
                                                      const Caller& caller) {
  RETURN_IF_ERROR(tracing());
  return metrics_->List(request, caller);
}

absl::StatusOr<v1::RemoveMetricsResponse> Backend::Call(const v1::RemoveMetricsRequest& request,
                                                        const Caller& caller) {
  RETURN_IF_ERROR(tracing());
  return metrics_->Remove(request, caller);
}

absl::StatusOr<v1::GetHealthResponse> Backend::Call(const v1::GetHealthRequest& /*request*/,
                                                    const Caller& /*caller*/) {
  RETURN_IF_ERROR(tracing());
  v1::GetHealthResponse health;
  *health.mutable_start_time() = event::ToTimestamp(start_wall_ns_);
  hub_->Describe(health);
  auto& states = *health.mutable_probes();
  for (int state = v1::PROBE_STATE_IDLE; state < v1::ProbeState_ARRAYSIZE; ++state) {
    states[NameOf(state)] = 0;
  }
  v1::ListProbesResponse listed = registry_->List({}, Caller());
  hub_->AddLoads(listed);
  for (const v1::Probe& probe : listed.probes()) ++states[NameOf(probe.state())];
  auto& subscribers = *health.mutable_subscribers();
  subscribers["stream"] = sessions_.All().size();
  subscribers["recorder"] = recorders_ != nullptr ? recorders_->All().size() : 0;
  subscribers["metric"] = metrics_->All().size();
  return health;
}

}  // namespace tracerd::rpc
