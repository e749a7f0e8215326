// tracectl add-metric

#include <fmt/format.h>

#include <memory>

#include "client/tracectl/agg/options.h"
#include "client/tracectl/option_values.h"
#include "client/tracectl/output/metric_report.h"
#include "client/tracectl/report.h"
#include "client/tracectl/request.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
A metric is an aggregation that the daemon keeps up with no client attached, until it is removed or
the daemon stops. 'tracectl show-metrics' reads it, and 'tracectl serve' gives it to Prometheus.
It keeps counting when its program is rebuilt or restarted.

Examples:
  tracectl add-metric execs sched:sched_process_exec --by unit --persist
  tracectl add-metric parse -x /bin/web 'parse%return $duration' --histogram '$duration'
  tracectl add-metric faults --counters major-faults minor-faults --unit web
)help";

struct Settings {
  StreamSettings stream;
  client::Aggregation aggregation;
  client::MetricOptions options;
  std::string description;
  bool counters = false;
  bool per_cpu = false;
};

std::vector<Option> OwnOptions(Settings& settings) {
  return {{"--description", "TEXT", "What it means, for dashboards",
           Store(settings.description, Verbatim)},
          Flag("--counters", "Only count the events, as 'tracectl stat' does", settings.counters),
          Flag("--per-cpu", "With --counters, keep each CPU's count apart", settings.per_cpu),
          Flag("--persist", "Add it again whenever the daemon starts", settings.options.persist),
          Flag("--replace", "Replace a different metric of that name", settings.options.replace)};
}

absl::Status CheckUsage(const Invocation& invocation, const Settings& settings) {
  const client::Aggregation& wanted = settings.aggregation;
  if (settings.counters && (!wanted.by.empty() || !wanted.measures.empty())) {
    return InvalidArgument("USAGE", "--counters has no fields for --by, --value or --histogram");
  }
  if (settings.per_cpu && !settings.counters) {
    return InvalidArgument("USAGE", "--per-cpu needs --counters\n  otherwise, use --by cpu");
  }
  if (!invocation.command.empty() && !invocation.hosts.empty()) {
    return InvalidArgument("USAGE", "a remote metric cannot follow a command on this machine");
  }
  if (!invocation.command.empty() && !TracesCommand(settings.stream)) {
    return InvalidArgument("USAGE", "a metric takes a command or another target, not both");
  }
  return CheckTarget(settings.stream);
}

std::string AsText(const client::AddedMetric& added) {
  return Printable(fmt::format("{} metric {}: {}", Name(added.change), added.metric.spec.name,
                               Name(added.metric.state))) +
         "\n" + DescribeMetric(added.metric);
}

std::string AsJson(const client::AddedMetric& added) {
  return MetricRecord(added.metric).Add("change", Name(added.change)).Line();
}

absl::StatusOr<int> Run(const Invocation& invocation, Settings& settings) {
  RETURN_IF_ERROR(CheckUsage(invocation, settings));
  client::Subscription& wanted = settings.stream.subscription;
  wanted.events_or_specs.assign(invocation.words.begin() + 1, invocation.words.end());
  if (settings.counters) {
    wanted.counting = client::Counting{.per_cpu = settings.per_cpu};
  } else {
    wanted.aggregation = settings.aggregation;
  }
  std::unique_ptr<Command> command;
  if (!invocation.command.empty()) {
    ASSIGN_OR_RETURN(command, Command::Hold(invocation.command, invocation.json));
  }
  const client::MetricSpec spec{
      invocation.words[0], MakeSubscription(settings.stream, command.get()), settings.description};
  const auto call = [&](const client::Client& client) {
    return client.AddMetric(spec, settings.options);
  };
  ASSIGN_OR_RETURN(const int status,
                   Report(invocation, Needs::kRunningDaemon, call, AsText, AsJson));
  if (!command) return status;
  RETURN_IF_ERROR(command->Release({}));
  return command->Wait();
}

}  // namespace

Verb AddMetricVerb() {
  const auto settings = std::make_shared<Settings>();
  return {.name = "add-metric",
          .summary = "Have the daemon aggregate events, with no client attached",
          .words = {"NAME SPEC-or-EVENT...", 2, Words::kAny, Completes::kNameThenSpecsOrEvents},
          .takes_command = true,
          .options = AggregationOptions(settings->aggregation) + OwnOptions(*settings) +
                     TraceOptions(settings->stream),
          .notes = kNotes,
          .run = [settings](const Invocation& invocation) { return Run(invocation, *settings); }};
}

}  // namespace tracerd::tracectl
