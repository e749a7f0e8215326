// Metrics, which aggregate with no client attached, and the figures of the daemon's own health.

#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tracerd/client/aggregate.h"
#include "tracerd/client/probe.h"
#include "tracerd/client/subscription.h"
#include "tracerd/client/time.h"

namespace tracerd::client {

struct MetricSpec {
  std::string name;           // letters, digits and '_', of which the first is a letter
  Subscription subscription;  // with `aggregation` or `counting`; with neither, events are counted
  std::string description;    // a sentence for people
};

struct MetricOptions {
  bool replace = false;  // a different metric of the same name, whose counts are dropped
  bool persist = false;  // add it again whenever the daemon starts
};

enum class MetricState : uint8_t {
  kCounting = 1,
  kWaiting,  // it cannot subscribe yet, and keeps trying
  kEnded,    // its values can still be read
};

struct Metric {
  MetricSpec spec;  // with the defaults filled in
  MetricState state{};
  std::string state_reason;  // why it waits or has ended
  Lifetime lifetime{};
  std::string creator;
  std::string owner;        // who may replace and remove it, besides an admin
  std::string declared_in;  // a configuration file
  std::vector<std::string> events;
  Summary totals;
  uint32_t key_count = 0;  // without the overflow key
  // From Client::ReadMetrics(): all that it has counted since Aggregate::from. With `counting` it
  // is by "event", and by "cpu" if asked, and a series' count is a counter's value.
  std::optional<Aggregate> values;
};

struct AddedMetric {
  Metric metric;
  Change change = Change::kNone;
};

// Totals are sums over all subscribers since the daemon started, and never fall.
struct Health {
  Time start_time;
  uint64_t hits = 0;  // delivered, filtered, or lost at the stages ring, queue and decode
  uint64_t delivered = 0;
  uint64_t filtered = 0;
  std::map<std::string, uint64_t> lost;                       // totals for every stage
  uint64_t missed = 0;                                        // total
  std::map<std::string, std::chrono::nanoseconds> uncovered;  // totals, by the gap's reason
  Load load;                                                  // of all tracing, at present
  std::map<std::string, uint32_t> probes;                     // for every state
  std::map<std::string, uint32_t> subscribers;                // "stream", "recorder" and "metric"
  uint64_t queued_bytes = 0;
  uint64_t queue_limit_bytes = 0;
  double fullest_queue_share = 0;  // from 0 to 1
};

// The stable lower-case words of tracectl's JSON, such as "counting".
std::string_view Name(MetricState state);

}  // namespace tracerd::client
