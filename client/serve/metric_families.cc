#include "client/serve/metric_families.h"

#include <fmt/format.h>

#include <chrono>
#include <map>
#include <utility>

#include "client/serve/metric_names.h"
#include "lib/base/text.h"

namespace tracerd::serve {
namespace {

constexpr double kNsPerSecond = 1e9;

double Seconds(std::chrono::nanoseconds span) {
  return std::chrono::duration<double>(span).count();
}

// Adds samples of the product's own metrics, with the labels that they share.
struct Adder {
  void operator()(const std::string& name, std::string_view help, auto value,
                  const Pairs& further = {}) const {
    Sample sample = shared;
    sample.value = static_cast<double>(value);
    sample.labels.insert(sample.labels.end(), further.begin(), further.end());
    families.Add("tracerd_" + name, help, std::move(sample));
  }

  Families& families;
  Sample shared;
};

// Keys that differ may read the same, as the byte 0xff and the text \xff do. A scrape with two
// series of one name is refused, so those are summed.
using SeriesByLabels = std::map<Pairs, std::vector<const client::Series*>>;

SeriesByLabels GroupByLabels(const client::Aggregate& values) {
  const std::vector<std::string> names = LabelNames(values.by);
  SeriesByLabels groups;
  for (const client::Series& series : values.series) {
    Pairs labels;
    for (size_t i = 0; i < names.size(); ++i) {
      labels.emplace_back(names[i],
                          i < series.key.size() ? LabelValue(series.key[i]) : "<overflow>");
    }
    if (series.overflow) labels.emplace_back("overflow", "true");
    groups[labels].push_back(&series);
  }
  return groups;
}

// Turns one metric into families. Each method gives false if a name was taken.
class Exporter {
 public:
  Exporter(const client::Metric& metric, const std::string& host, Families& families)
      : spec_(metric.spec),
        values_(*metric.values),
        groups_(GroupByLabels(values_)),
        blank_{.host = host, .start = values_.from},
        families_(families) {}

  bool AddCounts() {
    bool all = true;
    for (const auto& [labels, group] : groups_) {
      const std::string_view event = Find(labels, "event").value_or("");
      const bool is_clock = spec_.subscription.counting &&
                            (event.starts_with("task-clock") || event.starts_with("cpu-clock"));
      Family* family =
          families_.Claim(Stem(spec_.name) + (is_clock ? "_cpu_seconds_total" : "_total"),
                          FamilyType::kCounter, Help(is_clock ? "CPU time" : "Events"), spec_.name);
      all &= family != nullptr;
      if (family == nullptr) continue;
      Sample& sample = family->samples.emplace_back(blank_);
      sample.labels = labels;
      for (const client::Series* series : group) sample.value += static_cast<double>(series->count);
      if (is_clock) sample.value /= kNsPerSecond;
    }
    return all;
  }

  bool AddMeasure(size_t index) {
    const client::Measure& measure = values_.measures[index];
    Family* family =
        families_.Claim(MeasureName(spec_.name, values_.measures, index),
                        measure.histogram ? FamilyType::kHistogram : FamilyType::kSummary,
                        Help("Values of " + measure.field), spec_.name + " " + measure.field);
    if (family == nullptr) return false;
    const double divisor = measure.unit_ns != 0 ? kNsPerSecond : 1;
    Sample empty = blank_;
    if (measure.histogram) {
      for (const double bound : measure.buckets) empty.bounds.push_back(bound / divisor);
      empty.buckets.resize(measure.buckets.size() + 1);
    }
    for (const auto& [labels, group] : groups_) {
      Sample& sample = family->samples.emplace_back(empty);
      sample.labels = labels;
      for (const client::Series* series : group) {
        if (index < series->statistics.size()) Accumulate(series->statistics[index], sample);
      }
      sample.value /= divisor;
    }
    return true;
  }

 private:
  static void Accumulate(const client::Statistics& statistics, Sample& sample) {
    sample.count += statistics.count;
    sample.value += statistics.sum.value;
    for (size_t i = 0; i < sample.buckets.size() && i < statistics.bucket_counts.size(); ++i) {
      sample.buckets[i] += statistics.bucket_counts[i];
    }
  }

  std::string Help(const std::string& what) const {
    return Printable(spec_.description.empty()
                         ? fmt::format("{} in the metric {}.", what, spec_.name)
                         : spec_.description);
  }

  const client::MetricSpec& spec_;
  const client::Aggregate& values_;
  const SeriesByLabels groups_;
  const Sample blank_;
  Families& families_;
};

void AddAccount(const client::Aggregate& values, const Adder& add) {
  uint64_t overflow = 0;
  std::map<std::string, uint64_t> missing;
  for (const client::Measure& measure : values.measures) missing[measure.field] = 0;
  for (const client::Series& series : values.series) {
    if (series.overflow) overflow += series.count;
    for (size_t i = 0; i < values.measures.size() && i < series.statistics.size(); ++i) {
      missing[values.measures[i].field] += series.statistics[i].missing;
    }
  }
  add("metric_lost_total", "Hits that a metric has not counted.", values.lost);
  add("metric_uncovered_seconds_total", "Time during which a probe of a metric was not armed.",
      Seconds(values.uncovered));
  add("metric_overflow_total", "Events that a metric has counted under its overflow key.",
      overflow);
  for (const auto& [field, count] : missing) {
    add("metric_missing_total", "Events of a metric in which a field had no value.", count,
        {{"field", Printable(field)}});
  }
}

}  // namespace

void AddHealth(const client::Health& health, const std::string& host, Families& families) {
  const Adder add{families, {.host = host, .start = health.start_time}};
  add("start_time_seconds", "When the daemon started, in Unix time.",
      Seconds(health.start_time.time_since_epoch()));
  add("hits_total", "Hits, summed over all subscribers.", health.hits);
  add("events_delivered_total", "Hits that reached a subscriber.", health.delivered);
  add("events_filtered_total", "Hits that a filter dropped.", health.filtered);
  add("events_missed_total", "Hits that the kernel could not handle.", health.missed);
  for (const auto& [stage, count] : health.lost) {
    add("events_lost_total", "Hits that were lost, by stage.", count, {{"stage", stage}});
  }
  for (const auto& [reason, time] : health.uncovered) {
    add("uncovered_seconds_total", "Time during which a subscriber's probe was not armed.",
        Seconds(time), {{"reason", reason}});
  }
  add("overhead_cpu_ratio", "What tracing costs the traced programs, as an estimate. 1 is a CPU.",
      health.load.cpu_share);
  for (const auto& [state, count] : health.probes) {
    add("probes", "Probes, by state.", count, {{"state", state}});
  }
  for (const auto& [kind, count] : health.subscribers) {
    add("subscribers", "Streams, recorders and metrics.", count, {{"kind", kind}});
  }
  add("queued_bytes", "What waits in all subscribers' queues.", health.queued_bytes);
  add("queue_limit_bytes", "What those queues may hold.", health.queue_limit_bytes);
  add("fullest_queue_ratio", "How full the fullest queue is.", health.fullest_queue_share);
}

void AddMetric(const client::Metric& metric, const std::string& host, Families& families) {
  using client::MetricState;
  Adder add{families, {.host = host, .labels = {{"metric", Printable(metric.spec.name)}}}};
  for (const auto state : {MetricState::kCounting, MetricState::kWaiting, MetricState::kEnded}) {
    add("metric_state", "1 for the state that a metric is in.", metric.state == state,
        {{"state", std::string(Name(state))}});
  }
  add("metric_keys", "The keys of a metric, without its overflow key.", metric.key_count);
  bool is_whole = true;
  if (metric.values) {
    add.shared.start = metric.values->from;
    AddAccount(*metric.values, add);
    Exporter exporter(metric, host, families);
    is_whole = exporter.AddCounts();
    for (size_t i = 0; i < metric.values->measures.size(); ++i) is_whole &= exporter.AddMeasure(i);
  }
  add("metric_name_clash", "1 if series of a metric are left out, since another has their name.",
      !is_whole);
}

}  // namespace tracerd::serve
