// tracectl list-streams

#include <fmt/format.h>

#include "client/tracectl/output/json.h"
#include "client/tracectl/output/table.h"
#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
USER is the login user, which sudo does not change.

Examples:
  tracectl list-streams
  tracectl list-streams -o json
)help";

using Streams = std::vector<client::StreamInfo>;

// In the words of the options that select it.
std::string DescribeTarget(const client::Target& target) {
  std::vector<std::string> parts;
  const auto add = [&](std::string_view option, const auto& values) {
    if (!values.empty()) parts.push_back(fmt::format("{} {}", option, fmt::join(values, ",")));
  };
  add("-p", target.pids);
  add("-t", target.tids);
  add("-u", target.users);
  add("-C", target.cpus);
  add("--cgroup", target.cgroups);
  add("--unit", target.units);
  if (target.no_children) parts.emplace_back("--no-children");
  return parts.empty() ? "-a" : Join(parts, " ");
}

std::string AsText(const Streams& streams) {
  if (streams.empty()) return Nothing("no streams");
  std::vector<Row> rows = {
      {"ID", "USER", "PID", "SINCE", "DELIVERED", "LOST", "TARGET", "EVENTS", "FILTER"}};
  for (const client::StreamInfo& stream : streams) {
    rows.push_back({std::to_string(stream.id), stream.user, std::to_string(stream.client_pid),
                    FormatSecond(stream.start_time), std::to_string(stream.totals.delivered),
                    std::to_string(stream.totals.lost), DescribeTarget(stream.target),
                    Join(stream.events, ","), stream.filter});
  }
  return FormatTable(rows);
}

JsonObject TargetJson(const client::Target& target) {
  return JsonObject()
      .AddIfSet("pids", target.pids)
      .AddIfSet("tids", target.tids)
      .AddIfSet("users", target.users)
      .AddIfSet("cpus", target.cpus)
      .AddIfSet("cgroups", target.cgroups)
      .AddIfSet("units", target.units)
      .AddIfSet("no_children", target.no_children);
}

JsonObject StreamRecord(const client::StreamInfo& stream) {
  return JsonObject("stream")
      .Add("id", stream.id)
      .Add("user", stream.user)
      .Add("client_pid", stream.client_pid)
      .Add("since", stream.start_time)
      .Add("events", stream.events)
      .Add("target", TargetJson(stream.target))
      .AddIfSet("filter", stream.filter)
      .Add("filter_in_kernel", stream.filter_in_kernel)
      .Add("delivered", stream.totals.delivered)
      .Add("filtered", stream.totals.filtered)
      .Add("undecided", stream.totals.undecided)
      .Add("lost", stream.totals.lost)
      .Add("queued_bytes", stream.queued_bytes);
}

absl::StatusOr<int> Run(const Invocation& invocation) {
  return Report(invocation, Needs::kRunningDaemon, std::mem_fn(&client::Client::ListStreams),
                AsText, [](const Streams& streams) { return Records(streams, StreamRecord); });
}

}  // namespace

Verb ListStreamsVerb() {
  return {.name = "list-streams",
          .summary = "Show who streams what, and since when",
          .notes = kNotes,
          .run = Run};
}

}  // namespace tracerd::tracectl
