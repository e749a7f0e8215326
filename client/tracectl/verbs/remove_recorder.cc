// tracectl remove-recorder

#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
All the recorders that match are removed, or none. Their history goes, and their snapshots stay.

Examples:
  tracectl remove-recorder execs
  tracectl remove-recorder --if-exists 'web*'
)help";

}  // namespace

Verb RemoveRecorderVerb() {
  const auto if_exists = std::make_shared<bool>();
  return {.name = "remove-recorder",
          .summary = "Remove recorders from the daemon",
          .words = {"GLOB...", 1, Words::kAny, Completes::kRecorders},
          .options = {Flag("--if-exists", "Accept a GLOB that matches nothing", *if_exists)},
          .notes = kNotes,
          .run = [if_exists](const Invocation& invocation) {
            return ReportRemoved(invocation, [&](const client::Client& client) {
              return client.RemoveRecorders(invocation.words, *if_exists);
            });
          }};
}

}  // namespace tracerd::tracectl
