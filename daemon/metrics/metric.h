// One metric: a tap whose counts outlast its streams, and so reloads and rebuilds.

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "daemon/recorders/tap.h"
#include "lib/aggregate/aggregator.h"
#include "tracerd/internal/metrics.pb.h"

namespace tracerd::metrics {

// What its owner's rights now allow a metric, or why they do not. May narrow the request.
using Authorizer = std::function<absl::StatusOr<probes::Caller>(const internal::StoredMetric&,
                                                                v1::SubscribeRequest& request)>;

// Checks what can be checked without the machine, and fills in the defaults.
absl::Status Normalize(v1::MetricSpec& spec);

// Thread-safe.
class Metric final : public recorders::Tap {
 public:
  using Spec = v1::MetricSpec;
  using Stored = internal::StoredMetric;
  static constexpr char kNoun[] = "metric";
  static constexpr char kContents[] = "counts";
  static constexpr char kUnknown[] = "UNKNOWN_METRIC";

  // `definition.spec` is normalized.
  Metric(Stored definition, subscriptions::Hub& hub, Authorizer authorize);
  ~Metric() override { Stop(v1::END_REASON_RECORDER_REMOVED); }

  const Stored& definition() const { return definition_; }
  const std::string& owner() const { return definition_.identity().name(); }

  v1::Metric Describe() const;
  // What it has taken so far.
  v1::Aggregate Values(bool sketches);

 private:
  using CounterKey = std::pair<std::string, std::optional<uint32_t>>;  // an event and a CPU

  // Each stream counts from zero.
  struct Counter {
    uint64_t sum = 0;
    uint64_t of_stream = 0;
  };

  absl::StatusOr<probes::Caller> Authorize(v1::SubscribeRequest& request) override;
  absl::StatusOr<subscriptions::Settings> Prepare(const v1::SubscribeRequest& request,
                                                  const probes::Caller& caller,
                                                  bool is_whole) override;
  void Take(const pipeline::Message& message) override;
  void Finish(v1::EndReason reason) override;

  absl::Status Add(const v1::SubscribeResponse& message);
  void AddCounts(const v1::Counts& counts);
  void WriteCounters(v1::Aggregate& values) const;

  const Stored definition_;
  const Authorizer authorize_;

  mutable std::mutex values_mutex_;
  aggregate::Aggregator aggregator_;  // with `counting`, it only keeps the account
  std::map<CounterKey, Counter> counters_;
  std::string problem_;
  std::optional<int64_t> ended_wall_ns_;
};

}  // namespace tracerd::metrics
