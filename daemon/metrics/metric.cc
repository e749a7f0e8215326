#include "daemon/metrics/metric.h"

#include <fmt/format.h>

#include <algorithm>

#include "lib/aggregate/spec.h"
#include "lib/base/text.h"
#include "lib/spec/filter.h"

namespace tracerd::metrics {
namespace {

constexpr size_t kMaxNameBytes = 64;
constexpr size_t kMaxDescriptionBytes = 1024;

absl::Status Bad(std::string_view message) { return InvalidArgument("BAD_METRIC", message); }

}  // namespace

absl::Status Normalize(v1::MetricSpec& spec) {
  const std::string& name = spec.name();
  if (!IsIdentifier(name) || name[0] == '_' || name.size() > kMaxNameBytes) {
    return Bad(
        fmt::format("{} cannot name a metric\n  use up to {} letters, digits and '_', and begin "
                    "with a letter",
                    Quoted(name), kMaxNameBytes));
  }
  if (spec.description().size() > kMaxDescriptionBytes) {
    return LimitExceeded(
        fmt::format("a metric's description can have up to {} bytes", kMaxDescriptionBytes));
  }
  v1::SubscribeRequest& request = *spec.mutable_subscription();
  request.set_encoding(v1::ENCODING_COLUMNS);
  if (!request.recorder().empty() || request.has_since()) {
    return Bad("a metric cannot read a recorder\n  name the recorder's events instead");
  }
  if (request.events().empty() && request.events_or_specs().empty() && !request.has_counting() &&
      !request.has_sampling()) {
    return InvalidArgument("NO_EVENT", "the metric " + Quoted(name) + " names no event");
  }
  if (!Trim(request.filter()).empty()) {
    RETURN_IF_ERROR(spec::ParseFilter(request.filter()).status());
  }
  if (request.stack() != 0) return Bad("a metric has no use for stacks");
  if (request.has_counting()) {
    if (request.has_aggregation()) return Bad("counters have no fields to group by or measure");
    request.mutable_counting()->clear_interval();
    request.mutable_counting()->mutable_interval()->set_seconds(1);
    return absl::OkStatus();
  }
  v1::Aggregation& aggregation = *request.mutable_aggregation();
  aggregation.clear_interval();
  aggregation.set_cumulative(true);
  aggregation.clear_sketches();
  return aggregate::Normalize(aggregation);
}

Metric::Metric(Stored definition, subscriptions::Hub& hub, Authorizer authorize)
    : Tap(kNoun, definition, hub),
      definition_(std::move(definition)),
      authorize_(std::move(authorize)),
      aggregator_(definition_.spec().subscription().aggregation(), WallNs()) {}

absl::StatusOr<probes::Caller> Metric::Authorize(v1::SubscribeRequest& request) {
  return authorize_(definition_, request);
}

absl::StatusOr<subscriptions::Settings> Metric::Prepare(const v1::SubscribeRequest& request,
                                                        const probes::Caller& caller,
                                                        bool is_whole) {
  if (is_whole || !request.has_aggregation()) return hub().Prepare(request, caller);
  // Its fields may be those of what is absent, so only their details are looked for.
  v1::SubscribeRequest unchecked = request;
  unchecked.clear_aggregation();
  ASSIGN_OR_RETURN(subscriptions::Settings settings, hub().Prepare(unchecked, caller));
  const std::optional<event::Fields> unknown[1];
  ASSIGN_OR_RETURN(const auto details, aggregate::CheckNames(request.aggregation(), unknown));
  settings.details |= details;
  return settings;
}

void Metric::Take(const pipeline::Message& message) {
  const std::scoped_lock lock(values_mutex_);
  if (const absl::Status added = Add(*message); !added.ok()) {
    problem_ = ToUtf8(MessageOf(added));
    v1::SubscribeResponse loss;
    loss.mutable_lost()->set_count(message->batch().count());
    aggregator_.Note(loss);
  }
}

absl::Status Metric::Add(const v1::SubscribeResponse& message) {
  if (message.has_schema()) return aggregator_.AddSchema(message.schema());
  if (message.has_counts()) AddCounts(message.counts());
  aggregator_.Note(message);
  if (!message.has_batch()) return absl::OkStatus();
  ASSIGN_OR_RETURN(auto cursor, aggregator_.Open(message.batch()));
  aggregator_.Add(cursor);
  return absl::OkStatus();
}

void Metric::AddCounts(const v1::Counts& counts) {
  for (const v1::Count& count : counts.counts()) {
    if (!count.not_supported().empty()) {
      problem_ = fmt::format("{} is not supported: {}", count.event(), count.not_supported());
    }
    if (!count.total().has_value()) continue;
    Counter& counter =
        counters_[{count.event(), count.has_cpu() ? std::optional(count.cpu()) : std::nullopt}];
    const uint64_t total = std::max(count.total().value(), counter.of_stream);
    counter.sum += total - std::exchange(counter.of_stream, total);
  }
  if (!counts.last()) return;
  for (auto& [key, counter] : counters_) counter.of_stream = 0;
}

void Metric::Finish(v1::EndReason /*reason*/) {
  const std::scoped_lock lock(values_mutex_);
  ended_wall_ns_ = WallNs();
}

void Metric::WriteCounters(v1::Aggregate& values) const {
  values.clear_series();
  values.add_by("event");
  const bool per_cpu = definition_.spec().subscription().counting().per_cpu();
  if (per_cpu) values.add_by("cpu");
  for (const auto& [key, counter] : counters_) {
    v1::Series& series = *values.add_series();
    series.add_key()->mutable_value()->set_string_value(key.first);
    if (per_cpu) series.add_key()->mutable_value()->set_uint_value(key.second.value_or(0));
    series.set_count(counter.sum);
    values.set_count(values.count() + counter.sum);
  }
  std::stable_sort(
      values.mutable_series()->pointer_begin(), values.mutable_series()->pointer_end(),
      [](const auto* one, const auto* other) { return one->count() > other->count(); });
}

v1::Aggregate Metric::Values(bool sketches) {
  const std::scoped_lock lock(values_mutex_);
  v1::Aggregate values = aggregator_.Result(ended_wall_ns_.value_or(WallNs()), sketches);
  if (definition_.spec().subscription().has_counting()) WriteCounters(values);
  return values;
}

v1::Metric Metric::Describe() const {
  const Standing now = standing();
  v1::Metric metric;
  *metric.mutable_spec() = definition_.spec();
  metric.set_state(now.state == State::kRunning ? v1::METRIC_STATE_COUNTING
                   : now.state == State::kEnded ? v1::METRIC_STATE_ENDED
                                                : v1::METRIC_STATE_WAITING);
  metric.mutable_events()->Assign(now.events.begin(), now.events.end());
  *metric.mutable_totals() = now.totals;
  metric.set_owner(owner());
  metric.set_creator(definition_.creator());
  const std::scoped_lock lock(values_mutex_);
  metric.set_state_reason(now.reason.empty() ? problem_ : now.reason);
  metric.set_key_count(aggregator_.key_count() + counters_.size());
  return metric;
}

}  // namespace tracerd::metrics
