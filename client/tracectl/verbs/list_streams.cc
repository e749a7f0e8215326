// tracectl list-streams

#include "client/tracectl/output/daemon_report.h"
#include "client/tracectl/output/recorder_report.h"
#include "client/tracectl/output/table.h"
#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
USER is the login user, which sudo does not change. COST and BUDGET are shares of one CPU.
A stream that is over its budget is throttled: its costliest events are armed only in turns.
A detached stream has lost its remote client, and is kept for that to resume it.

Examples:
  tracectl list-streams
  tracectl list-streams -o json
)help";

using Streams = std::vector<client::StreamInfo>;

std::string AsText(const Streams& streams) {
  if (streams.empty()) return Nothing("no streams");
  std::vector<Row> rows = {{"ID", "OWNER", "USER", "PID", "SINCE", "DELIVERED", "LOST", "HITS/S",
                            "COST", "BUDGET", "STATE", "RECORDER", "METRIC", "TARGET", "EVENTS",
                            "FILTER"}};
  for (const client::StreamInfo& stream : streams) {
    rows.push_back({std::to_string(stream.id), OrDash(stream.owner), OrDash(stream.user),
                    stream.client_pid == 0 ? "-" : std::to_string(stream.client_pid),
                    FormatSecond(stream.start_time), std::to_string(stream.totals.delivered),
                    std::to_string(stream.totals.lost), FormatRate(stream.load.hits_per_second),
                    FormatShare(stream.load.cpu_share),
                    stream.budget.cpu_share ? FormatShare(*stream.budget.cpu_share) : "off",
                    std::string(StateOf(stream)), OrDash(stream.recorder), OrDash(stream.metric),
                    DescribeTarget(stream.target), Join(stream.events, ","), stream.filter});
  }
  return FormatTable(rows);
}

absl::StatusOr<int> Run(const Invocation& invocation) {
  return Report(invocation, Needs::kRunningDaemon, std::mem_fn(&client::Client::ListStreams),
                AsText, [](const Streams& streams) { return Records(streams, StreamRecord); });
}

}  // namespace

Verb ListStreamsVerb() {
  return {.name = "list-streams",
          .summary = "Show who streams what, and what it costs",
          .notes = kNotes,
          .run = Run};
}

}  // namespace tracerd::tracectl
