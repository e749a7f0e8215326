// The calls of a Client that concern metrics and the daemon's health.

#include "client/aggregate_wire.h"
#include "client/connection.h"
#include "client/from_wire.h"
#include "client/to_wire.h"
#include "tracerd/client/client.h"

namespace tracerd::client {
namespace {

using internal::CopyTo;
using internal::FromWire;

Metric Read(const v1::Metric& wire) {
  Metric metric{.spec = {.name = wire.spec().name(),
                         .subscription = FromWire(wire.spec().subscription()),
                         .description = wire.spec().description()},
                .state = static_cast<MetricState>(wire.state()),
                .state_reason = wire.state_reason(),
                .lifetime = static_cast<Lifetime>(wire.lifetime()),
                .creator = wire.creator(),
                .owner = wire.owner(),
                .declared_in = wire.declared_in(),
                .events = FromWire(wire.events()),
                .totals = FromWire(wire.totals()),
                .key_count = wire.key_count()};
  const v1::SubscribeRequest& request = wire.spec().subscription();
  if (request.has_aggregation())
    metric.spec.subscription.aggregation = FromWire(request.aggregation());
  if (wire.has_values()) metric.values = FromWire(wire.values());
  return metric;
}

absl::StatusOr<std::vector<Metric>> List(internal::Connection& connection,
                                         const std::vector<std::string>& globs, bool values,
                                         bool sketches) {
  v1::ListMetricsRequest request;
  CopyTo(globs, request.mutable_globs());
  request.set_values(values);
  request.set_sketches(sketches);
  ASSIGN_OR_RETURN(const auto response, connection.Call(request));
  std::vector<Metric> metrics;
  for (const v1::Metric& wire : response.metrics()) {
    std::optional<Aggregate>& read = metrics.emplace_back(Read(wire)).values;
    if (read && connection.remote() != nullptr) read->hosts = {connection.remote()->address};
  }
  return metrics;
}

}  // namespace

absl::StatusOr<AddedMetric> Client::AddMetric(const MetricSpec& spec,
                                              const MetricOptions& options) const {
  v1::AddMetricRequest request;
  request.mutable_spec()->set_name(spec.name);
  *request.mutable_spec()->mutable_subscription() = internal::ToWire(spec.subscription);
  request.mutable_spec()->set_description(spec.description);
  request.set_replace(options.replace);
  request.set_persist(options.persist);
  ASSIGN_OR_RETURN(const auto response, connection_->Call(request));
  return AddedMetric{Read(response.metric()), static_cast<Change>(response.change())};
}

absl::StatusOr<std::vector<Metric>> Client::ListMetrics(
    const std::vector<std::string>& globs) const {
  return List(*connection_, globs, false, false);
}

absl::StatusOr<std::vector<Metric>> Client::ReadMetrics(const std::vector<std::string>& globs,
                                                        bool sketches) const {
  return List(*connection_, globs, true, sketches);
}

absl::StatusOr<std::vector<std::string>> Client::RemoveMetrics(
    const std::vector<std::string>& globs, bool if_exists) const {
  v1::RemoveMetricsRequest request;
  CopyTo(globs, request.mutable_globs());
  request.set_if_exists(if_exists);
  ASSIGN_OR_RETURN(const auto response, connection_->Call(request));
  return FromWire(response.names());
}

absl::StatusOr<Health> Client::GetHealth() const {
  ASSIGN_OR_RETURN(const auto wire, connection_->Call(v1::GetHealthRequest()));
  Health health{.start_time = FromWire(wire.start_time()),
                .hits = wire.hits(),
                .delivered = wire.delivered(),
                .filtered = wire.filtered(),
                .lost = {wire.lost().begin(), wire.lost().end()},
                .missed = wire.missed(),
                .load = FromWire(wire.load()),
                .probes = {wire.probes().begin(), wire.probes().end()},
                .subscribers = {wire.subscribers().begin(), wire.subscribers().end()},
                .queued_bytes = wire.queued_bytes(),
                .queue_limit_bytes = wire.queue_limit_bytes(),
                .fullest_queue_share = wire.fullest_queue_share()};
  for (const auto& [reason, ns] : wire.uncovered_ns()) {
    health.uncovered[reason] = std::chrono::nanoseconds(ns);
  }
  return health;
}

}  // namespace tracerd::client
