// tracectl show-metrics

#include <fmt/format.h>

#include <future>
#include <map>
#include <memory>
#include <utility>

#include "client/tracectl/agg/view.h"
#include "client/tracectl/options.h"
#include "client/tracectl/output/metric_report.h"
#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
It gives all that each metric has counted since it was added or the daemon started.
The metrics of several hosts are summed by name.

Examples:
  tracectl show-metrics
  tracectl show-metrics execs --limit 10
  tracectl --hosts-file fleet show-metrics parse -o json
)help";

struct Settings {
  AggregateView view;
  bool quote_int64 = false;
};

using ByName = std::map<std::string, std::vector<client::Metric>>;

// Says which hosts have failed, and counts them.
absl::StatusOr<size_t> ReadAll(const Invocation& invocation, ByName& metrics) {
  ASSIGN_OR_RETURN(const auto clients, ConnectAll(invocation, Needs::kRunningDaemon));
  std::vector<std::future<absl::StatusOr<std::vector<client::Metric>>>> answers;
  answers.reserve(clients.size());
  for (const client::Client& client : clients) {
    answers.push_back(std::async(std::launch::async, &client::Client::ReadMetrics, &client,
                                 invocation.words, clients.size() > 1));
  }
  size_t failures = 0;
  for (size_t i = 0; i < clients.size(); ++i) {
    auto answer = answers[i].get();
    if (!answer.ok() && clients.size() == 1) return answer.status();
    if (!answer.ok()) {
      ++failures;
      Say(clients[i].host() + ": " + MessageOf(answer.status()));
      continue;
    }
    for (client::Metric& one : *answer) metrics[one.spec.name].push_back(std::move(one));
  }
  return failures;
}

// The first host's definition, with the values and the accounts of all.
absl::StatusOr<client::Metric> Sum(const std::vector<client::Metric>& parts) {
  client::Metric sum = parts[0];
  sum.totals = {};
  std::vector<client::Aggregate> values;
  for (const client::Metric& part : parts) {
    if (part.values) values.push_back(*part.values);
    sum.totals.delivered += part.totals.delivered;
    sum.totals.filtered += part.totals.filtered;
    sum.totals.undecided += part.totals.undecided;
    sum.totals.lost += part.totals.lost;
  }
  ASSIGN_OR_RETURN(sum.values, client::Sum(values));
  const auto keys = std::ranges::count(sum.values->series, false, &client::Series::overflow);
  sum.key_count = sum.values->by.empty() ? 0 : keys;
  return sum;
}

absl::StatusOr<int> Run(const Invocation& invocation, const Settings& settings) {
  ByName metrics;
  ASSIGN_OR_RETURN(const size_t failures, ReadAll(invocation, metrics));
  bool has_failed = failures != 0;
  std::string text;
  for (const auto& [name, parts] : metrics) {
    absl::StatusOr<client::Metric> metric = Sum(parts);
    if (!metric.ok()) {
      has_failed = true;
      Say(name + ": " + MessageOf(metric.status()));
      continue;
    }
    client::Aggregate& values = metric->values.value();
    values.complete &= failures == 0;
    const size_t omitted = Arrange(settings.view, values);
    text += invocation.json
                ? MetricRecord(*metric, settings.quote_int64).AddIfSet("omitted", omitted).Line()
                : fmt::format("{}{} ({}) {}", text.empty() ? "" : "\n", Printable(name),
                              Name(metric->state), DrawAggregate(values, omitted));
  }
  if (metrics.empty() && !has_failed && !invocation.json) Nothing("no metrics", invocation.words);
  RETURN_IF_ERROR(Print(text).status());
  return has_failed ? kExitFailure : 0;
}

}  // namespace

Verb ShowMetricsVerb() {
  const auto settings = std::make_shared<Settings>();
  return {.name = "show-metrics",
          .summary = "Show what the daemon's metrics have counted",
          .words = {"[GLOB...]", 0, Words::kAny, Completes::kMetrics},
          .options = ViewOptions(settings->view) + std::vector{Int64Option(settings->quote_int64)},
          .notes = kNotes,
          .run = [settings](const Invocation& invocation) { return Run(invocation, *settings); }};
}

}  // namespace tracerd::tracectl
