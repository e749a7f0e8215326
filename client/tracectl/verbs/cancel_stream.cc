// tracectl cancel-stream

#include <fmt/format.h>

#include "client/tracectl/option_values.h"
#include "client/tracectl/output/json.h"
#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
Its subscriber still gets the events up to now, and the summary. 'list-streams' shows the ids.

Examples:
  tracectl cancel-stream 7
)help";

absl::StatusOr<int> Run(const Invocation& invocation) {
  ASSIGN_OR_RETURN(const uint64_t id, ParsePositive(invocation.words[0], "a stream's id"));
  ASSIGN_OR_RETURN(const client::Client client, Connect(invocation, Needs::kRunningDaemon));
  RETURN_IF_ERROR(client.CancelStream(id));
  return Print(invocation.json ? JsonObject("cancelled").Add("id", id).Line()
                               : fmt::format("cancelled stream {}\n", id));
}

}  // namespace

Verb CancelStreamVerb() {
  return {.name = "cancel-stream",
          .summary = "End any client's stream",
          .words = {"ID", 1, 1, Completes::kStreams},
          .notes = kNotes,
          .run = Run};
}

}  // namespace tracerd::tracectl
