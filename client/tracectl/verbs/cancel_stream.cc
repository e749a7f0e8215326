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
  const auto call = [&](const client::Client& client) -> absl::StatusOr<uint64_t> {
    RETURN_IF_ERROR(client.CancelStream(id));
    return id;
  };
  return Report(
      invocation, Needs::kRunningDaemon, call,
      [](uint64_t ended) { return fmt::format("cancelled stream {}\n", ended); },
      [](uint64_t ended) { return JsonObject("cancelled").Add("id", ended).Line(); });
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
