// tracectl list-snapshots

#include <fmt/format.h>

#include "client/tracectl/output/recorder_report.h"
#include "client/tracectl/output/table.h"
#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"
#include "lib/base/units.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
A GLOB matches ids and recorders' names. A snapshot was requested or triggered, or is a segment.

Examples:
  tracectl list-snapshots
  tracectl list-snapshots web -o json
)help";

using Snapshots = std::vector<client::Snapshot>;

std::string FiredBy(const std::optional<client::Firing>& firing) {
  if (!firing) return "-";
  return fmt::format("{} in pid {}{}", firing->probe, firing->pid,
                     firing->condition.empty() ? "" : ": " + firing->condition);
}

std::string AsTable(const Snapshots& snapshots) {
  std::vector<Row> rows = {{"ID", "RECORDER", "KIND", "CREATED", "EVENTS", "SIZE", "FIRED"}};
  for (const client::Snapshot& one : snapshots) {
    rows.push_back({one.id, one.recorder, std::string(Name(one.kind)),
                    FormatSecond(one.create_time),
                    one.event_count ? std::to_string(*one.event_count) : "-",
                    FormatSize(one.size_bytes), FiredBy(one.firing)});
  }
  return FormatTable(rows);
}

absl::StatusOr<int> Run(const Invocation& invocation) {
  return Report(
      invocation, Needs::kRunningDaemon,
      [&](const client::Client& client) { return client.ListSnapshots(invocation.words); },
      [&](const Snapshots& snapshots) {
        return snapshots.empty() ? Nothing("no snapshots", invocation.words) : AsTable(snapshots);
      },
      [](const Snapshots& snapshots) { return Records(snapshots, SnapshotRecord); });
}

}  // namespace

Verb ListSnapshotsVerb() {
  return {.name = "list-snapshots",
          .summary = "List the snapshots and segments on the daemon's disk",
          .words = {"[GLOB...]", 0, Words::kAny, Completes::kRecorders},
          .notes = kNotes,
          .run = Run};
}

}  // namespace tracerd::tracectl
