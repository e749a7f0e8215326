// tracectl fetch-snapshot

#include <algorithm>

#include "client/tracectl/fetch.h"
#include "client/tracectl/hosts.h"
#include "client/tracectl/options.h"
#include "client/tracectl/output/recorder_report.h"
#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
'tracectl list-snapshots' shows the ids, and 'tracectl script' prints the file.

Examples:
  tracectl fetch-snapshot ID --output night.rec
)help";

absl::StatusOr<Fetched> FetchById(const client::Client& client, const std::string& id,
                                  const std::string& path) {
  ASSIGN_OR_RETURN(const std::vector<client::Snapshot> listed, client.ListSnapshots({id}));
  const auto found = std::ranges::find(listed, id, &client::Snapshot::id);
  // The daemon words the error about an id that it does not know.
  const client::Snapshot snapshot = found != listed.end() ? *found : client::Snapshot{.id = id};
  RETURN_IF_ERROR(Fetch(client, snapshot, path));
  return Fetched{snapshot, path};
}

absl::StatusOr<int> Run(const Invocation& invocation, const std::string& path) {
  if (path.empty()) {
    return InvalidArgument(
        "USAGE", "fetch-snapshot needs --output FILE\n  see 'tracectl fetch-snapshot --help'");
  }
  RETURN_IF_ERROR(CheckRecordingOutput(path, invocation));
  return Report(
      invocation, Needs::kRunningDaemon,
      [&](const client::Client& client) {
        return FetchById(client, invocation.words[0], PathForHost(invocation, path, client.host()));
      },
      FetchedLine,
      [](const Fetched& fetched) {
        return SnapshotRecord(fetched.snapshot).Add("output", fetched.path).Line();
      });
}

}  // namespace

Verb FetchSnapshotVerb() {
  const auto path = std::make_shared<std::string>();
  return {.name = "fetch-snapshot",
          .summary = "Copy a snapshot or a segment from the daemon's disk",
          .words = {"ID", 1, 1, Completes::kSnapshots},
          .options = {RecordingOutputOption(*path)},
          .notes = kNotes,
          .run = [path](const Invocation& invocation) { return Run(invocation, *path); }};
}

}  // namespace tracerd::tracectl
