// tracectl list-metrics

#include <fmt/format.h>

#include <memory>

#include "client/tracectl/output/escape.h"
#include "client/tracectl/output/metric_report.h"
#include "client/tracectl/output/table.h"
#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
A metric is counting, waiting (it cannot subscribe yet), or ended (its values can still be read).
'tracectl show-metrics' gives the values, and 'tracectl list-streams' what they cost.

Examples:
  tracectl list-metrics
  tracectl list-metrics -v 'web_*'
)help";

using Metrics = std::vector<client::Metric>;

std::string AsTable(const Metrics& metrics) {
  std::vector<Row> rows = {
      {"NAME", "STATE", "LIFETIME", "DELIVERED", "LOST", "KEYS", "OWNER", "EVENTS"}};
  std::string reasons;
  for (const client::Metric& one : metrics) {
    rows.push_back({one.spec.name, std::string(Name(one.state)), std::string(Name(one.lifetime)),
                    std::to_string(one.totals.delivered), std::to_string(one.totals.lost),
                    std::to_string(one.key_count), OrDash(one.owner), Join(one.events, ",")});
    if (!one.state_reason.empty()) {
      reasons += PrintableLines(one.spec.name + ": " + one.state_reason) + "\n";
    }
  }
  return FormatTable(rows) + (reasons.empty() ? "" : "\n" + reasons);
}

std::string InFull(const Metrics& metrics) {
  std::string text;
  for (const client::Metric& one : metrics) {
    const std::string origin =
        one.declared_in.empty() ? "added by " + one.creator : "declared in " + one.declared_in;
    text += Printable(
        fmt::format("{}: {}, {}, {}", one.spec.name, Name(one.state), Name(one.lifetime), origin));
    if (!one.owner.empty()) text += "\n  owner " + Printable(one.owner);
    text += "\n" + DescribeMetric(one);
  }
  return text;
}

absl::StatusOr<int> Run(const Invocation& invocation, bool verbose) {
  return Report(
      invocation, Needs::kRunningDaemon,
      [&](const client::Client& client) { return client.ListMetrics(invocation.words); },
      [&](const Metrics& metrics) {
        if (metrics.empty()) return Nothing("no metrics", invocation.words);
        return verbose ? InFull(metrics) : AsTable(metrics);
      },
      [](const Metrics& metrics) {
        return Records(metrics, [](const client::Metric& one) { return MetricRecord(one); });
      });
}

}  // namespace

Verb ListMetricsVerb() {
  const auto verbose = std::make_shared<bool>();
  return {.name = "list-metrics",
          .summary = "List the daemon's metrics",
          .words = {"[GLOB...]", 0, Words::kAny, Completes::kMetrics},
          .options = {Flag("-v,--verbose", "Show each metric's definition", *verbose)},
          .notes = kNotes,
          .run = [verbose](const Invocation& invocation) { return Run(invocation, *verbose); }};
}

}  // namespace tracerd::tracectl
