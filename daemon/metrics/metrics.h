// The metrics that were added or declared, by name.

#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "daemon/metrics/metric.h"
#include "daemon/recorders/collection.h"

namespace tracerd::metrics {

using Declaration = recorders::Declared<v1::MetricSpec>;

// Thread-safe.
class Metrics final : public recorders::Collection<Metric> {
 public:
  // Without a `state`, none can persist.
  Metrics(subscriptions::Hub& hub, const state::StateDir* state, Authorizer authorize)
      : hub_(hub), state_(state), authorize_(std::move(authorize)) {}

  // Starts the metrics that are on disk.
  absl::Status Restore();

  // Process ids are in the daemon's pid namespace.
  absl::StatusOr<v1::AddMetricResponse> Add(v1::AddMetricRequest request,
                                            const probes::Caller& caller);
  v1::ListMetricsResponse List(const v1::ListMetricsRequest& request,
                               const probes::Caller& caller) const;
  absl::StatusOr<v1::RemoveMetricsResponse> Remove(const v1::RemoveMetricsRequest& request,
                                                   const probes::Caller& caller);

 private:
  static v1::Metric Describe(const Entry& entry);

  std::shared_ptr<Metric> Make(Stored definition) override;
  bool Sees(const probes::Caller& caller, const Metric& metric) const override;
  absl::Status Rehearse(const Spec& spec, const probes::Probes& coming) override;
  absl::Status Write(const std::vector<Stored>& definitions) const override;

  subscriptions::Hub& hub_;
  const state::StateDir* const state_;
  const Authorizer authorize_;
};

}  // namespace tracerd::metrics
