#include "daemon/metrics/metrics.h"

namespace tracerd::metrics {
namespace {

constexpr char kMetricsFile[] = "metrics.json";

}  // namespace

v1::Metric Metrics::Describe(const Entry& entry) {
  v1::Metric metric = entry.item->Describe();
  metric.set_declared_in(ToUtf8(entry.declared_in));
  metric.set_lifetime(entry.lifetime);
  return metric;
}

std::shared_ptr<Metric> Metrics::Make(Stored definition) {
  return std::make_shared<Metric>(std::move(definition), hub_, authorize_);
}

bool Metrics::Sees(const probes::Caller& caller, const Metric& metric) const {
  return caller.SeesMetric(metric.definition().spec().name(), metric.owner());
}

absl::Status Metrics::Rehearse(const Spec& spec, const probes::Probes& coming) {
  const probes::Caller caller{.user = recorders::kConfiguration, .metric = spec.name()};
  return hub_.Prepare(spec.subscription(), caller, &coming).status();
}

absl::Status Metrics::Write(const std::vector<Stored>& definitions) const {
  internal::MetricsFile file;
  file.mutable_metrics()->Assign(definitions.begin(), definitions.end());
  return state_->Save(kMetricsFile, file);
}

absl::Status Metrics::Restore() {
  internal::MetricsFile file;
  RETURN_IF_ERROR(state_->Load(kMetricsFile, file));
  for (Stored& stored : *file.mutable_metrics()) {
    if (const absl::Status status = Normalize(*stored.mutable_spec()); !status.ok()) {
      return WithContext(status, state_->path() + "/" + kMetricsFile);
    }
  }
  Collection::Restore(file.metrics());
  return absl::OkStatus();
}

absl::StatusOr<v1::AddMetricResponse> Metrics::Add(v1::AddMetricRequest request,
                                                   const probes::Caller& caller) {
  if (request.persist() && state_ == nullptr) {
    return FailedPrecondition("CANNOT_PERSIST", "a private daemon keeps nothing\n  start tracerd");
  }
  RETURN_IF_ERROR(Normalize(*request.mutable_spec()));
  const v1::Lifetime lifetime =
      request.persist() ? v1::LIFETIME_PERSISTENT : v1::LIFETIME_TRANSIENT;
  ASSIGN_OR_RETURN(const auto added,
                   Collection::Add(request.spec(), request.replace(), lifetime, caller));
  v1::AddMetricResponse response;
  *response.mutable_metric() = Describe(added.first);
  response.set_change(added.second);
  return response;
}

v1::ListMetricsResponse Metrics::List(const v1::ListMetricsRequest& request,
                                      const probes::Caller& caller) const {
  const std::vector<Entry> entries = Match(request.globs(), caller);
  if (request.values() && !entries.empty()) hub_.Flush();
  v1::ListMetricsResponse response;
  for (const Entry& entry : entries) {
    if (request.values()) entry.item->AwaitQueue();
    v1::Metric& metric = *response.add_metrics() = Describe(entry);
    if (request.values()) *metric.mutable_values() = entry.item->Values(request.sketches());
  }
  return response;
}

absl::StatusOr<v1::RemoveMetricsResponse> Metrics::Remove(const v1::RemoveMetricsRequest& request,
                                                          const probes::Caller& caller) {
  v1::RemoveMetricsResponse response;
  ASSIGN_OR_RETURN(*response.mutable_names(),
                   Collection::Remove(request.globs(), request.if_exists(), caller));
  return response;
}

}  // namespace tracerd::metrics
