// tracectl latency

#include "client/tracectl/agg/latency.h"

#include <memory>

#include "client/tracectl/options.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
It is short for: tracectl agg 'FUNC%return $duration' --histogram '$duration'
What --by and --value name is captured too: a parameter, a->member, $retval or NAME=EXPRESSION.
For a filter's fields, write them after the function, as in 'parse length'.
A call counts when it returns. One whose entry was not seen counts as missing.

Examples:
  tracectl latency parse -- ./prog
  tracectl latency -p 1234 'handle_*' --interval 1s
  tracectl latency -x /bin/web handle --by 'method=request->method' --buckets 1ms,10ms,100ms
)help";

}  // namespace

Verb LatencyVerb() {
  const auto settings = std::make_shared<AggregateSettings>();
  settings->aggregation.measures = {{.field = "duration", .histogram = true}};
  return {
      .name = "latency",
      .summary = "Show how long a function takes, as quantiles and a histogram",
      .words = {"FUNC...", 1, Words::kAny, Completes::kSpecs},
      .takes_command = true,
      .options = Without(AggregateVerbOptions(*settings), {"--frequency", "--period", "--regs"}),
      .notes = kNotes,
      .run = [settings](const Invocation& invocation) -> absl::StatusOr<int> {
        ASSIGN_OR_RETURN(const auto words, TimeFunctions(invocation.words, *settings));
        return RunAggregation(invocation, *settings, words);
      }};
}

}  // namespace tracerd::tracectl
