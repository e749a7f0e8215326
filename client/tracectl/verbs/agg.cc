// tracectl agg

#include <memory>

#include "client/tracectl/agg/run.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
It takes all that 'tracectl trace' takes. The daemon does the work, and sends only the results.
Counts, sums, least and greatest values are exact, and quantiles are within 1%.
Write FIELD:us (or ns, ms, s) for a plain number that is a duration.
A terminal shows the figures so far in place. The results of several hosts are summed.

Examples:
  tracectl agg -x libc 'malloc size=%di:u64' --histogram size -- ls
  tracectl agg -p 1234 'handle path:string status' --by path,status --interval 1s
  tracectl agg sched:sched_process_exec --by unit,exe --duration 1m -o json
  tracectl agg -i saved.rec --by probe,comm
)help";

}  // namespace

Verb AggVerb() {
  const auto settings = std::make_shared<AggregateSettings>();
  return {.name = "agg",
          .summary = "Count events, and take sums, quantiles and histograms of their fields",
          .words = {"SPEC-or-EVENT...", 0, Words::kAny, Completes::kSpecsOrEvents},
          .takes_command = true,
          .options = AggregateVerbOptions(*settings),
          .notes = kNotes,
          .run = [settings](const Invocation& invocation) {
            return RunAggregation(invocation, *settings, invocation.words);
          }};
}

}  // namespace tracerd::tracectl
