// tracectl snapshot

#include <fmt/format.h>

#include "client/tracectl/fetch.h"
#include "client/tracectl/hosts.h"
#include "client/tracectl/options.h"
#include "client/tracectl/output/recorder_report.h"
#include "client/tracectl/output/table.h"
#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
The snapshot is saved on the daemon's disk, and --output also fetches a copy.
'tracectl script' prints it.

Examples:
  tracectl snapshot web
  tracectl snapshot web --output night.rec
)help";

absl::StatusOr<Fetched> Save(const client::Client& client, const std::string& recorder,
                             const std::string& path) {
  ASSIGN_OR_RETURN(client::Snapshot snapshot, client.CreateSnapshot(recorder));
  if (path.empty()) return Fetched{snapshot, path};
  RETURN_IF_ERROR(WithContext(Fetch(client, snapshot, path),
                              "saved " + Quoted(snapshot.id) + ", but could not fetch it"));
  return Fetched{snapshot, path};
}

absl::StatusOr<int> Run(const Invocation& invocation, const std::string& path) {
  if (!path.empty()) RETURN_IF_ERROR(CheckRecordingOutput(path, invocation));
  const auto as_text = [&](const Fetched& fetched) -> std::string {
    const client::Snapshot& snapshot = fetched.snapshot;
    if (!path.empty() && Output::IsStandard(path)) return "";
    return Printable(fmt::format("saved {} ({}, {}) as {}", snapshot.id,
                                 Count(snapshot.event_count.value_or(0), "event"),
                                 FormatSize(snapshot.size_bytes), snapshot.path)) +
           "\n" + FetchedLine(fetched);
  };
  return Report(
      invocation, Needs::kRunningDaemon,
      [&](const client::Client& client) {
        return Save(client, invocation.words[0], PathForHost(invocation, path, client.host()));
      },
      as_text,
      [](const Fetched& fetched) {
        return SnapshotRecord(fetched.snapshot).AddIfSet("output", fetched.path).Line();
      });
}

}  // namespace

Verb SnapshotVerb() {
  const auto path = std::make_shared<std::string>();
  return {.name = "snapshot",
          .summary = "Save a recorder's history",
          .words = {"NAME", 1, 1, Completes::kRecorders},
          .options = {RecordingOutputOption(*path)},
          .notes = kNotes,
          .run = [path](const Invocation& invocation) { return Run(invocation, *path); }};
}

}  // namespace tracerd::tracectl
