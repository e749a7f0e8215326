// tracectl remove-metric

#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
All the metrics that match are removed, or none. Their counts go with them.

Examples:
  tracectl remove-metric execs
  tracectl remove-metric --if-exists 'web_*'
)help";

}  // namespace

Verb RemoveMetricVerb() {
  const auto if_exists = std::make_shared<bool>();
  return {.name = "remove-metric",
          .summary = "Remove metrics from the daemon",
          .words = {"GLOB...", 1, Words::kAny, Completes::kMetrics},
          .options = {Flag("--if-exists", "Accept a GLOB that matches nothing", *if_exists)},
          .notes = kNotes,
          .run = [if_exists](const Invocation& invocation) {
            return ReportRemoved(invocation, [&](const client::Client& client) {
              return client.RemoveMetrics(invocation.words, *if_exists);
            });
          }};
}

}  // namespace tracerd::tracectl
