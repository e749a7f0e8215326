// tracectl remove-snapshot

#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
A GLOB matches ids, which begin with the recorder's name. All that match are deleted, or none.

Examples:
  tracectl remove-snapshot 'execs*'
  tracectl remove-snapshot --if-exists 'web*'
)help";

}  // namespace

Verb RemoveSnapshotVerb() {
  const auto if_exists = std::make_shared<bool>();
  return {.name = "remove-snapshot",
          .summary = "Delete snapshots and segments from the daemon's disk",
          .words = {"GLOB...", 1, Words::kAny, Completes::kSnapshots},
          .options = {Flag("--if-exists", "Accept a GLOB that matches nothing", *if_exists)},
          .notes = kNotes,
          .run = [if_exists](const Invocation& invocation) {
            return ReportRemoved(invocation, [&](const client::Client& client) {
              return client.RemoveSnapshots(invocation.words, *if_exists);
            });
          }};
}

}  // namespace tracerd::tracectl
