// tracectl top

#include "client/tracectl/analysis.h"
#include "client/tracectl/option_values.h"
#include "client/tracectl/profiles/readers.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
With no event it samples cycles, or the CPU clock on a machine that cannot count those.
Each view is of the last interval. The one that stays at the end is of the whole time.
With --stack or --children, a function is also credited with what happens below it.

Examples:
  tracectl top
  tracectl top -p 1234 --children
  tracectl top --unit nginx --sort line
  tracectl top page-faults --sort comm,function -- make
  tracectl top -x ./server 'http_*'
)help";

absl::StatusOr<int> Run(const Invocation& invocation, StreamSettings& stream, TopSettings& top) {
  client::Subscription& wanted = stream.subscription;
  wanted.events_or_specs = invocation.words;
  stream.playback.events = invocation.words;
  if (invocation.words.empty() && !wanted.sampling) wanted.sampling.emplace();
  if (top.listing.by_children) wanted.stack = client::StackMode::kWhole;
  if (wanted.stack == client::StackMode::kNone) wanted.stack = client::StackMode::kLeaf;
  top.listing.has_callers =
      wanted.stack == client::StackMode::kWhole || !stream.playback.files.empty();
  return RunStream(invocation, stream, Needs::kAnyDaemon,
                   [&](Output& output) { return MakeTop(output, invocation.json, top); });
}

}  // namespace

Verb TopVerb() {
  const auto stream = std::make_shared<StreamSettings>();
  const auto top = std::make_shared<TopSettings>();
  const std::vector<Option> own = {
      {"--interval", "TIME", "How often to show the table (1s)",
       Store(top->interval, ParseDuration)},
      Flag("--cumulative", "Let each view be of the whole time so far", top->cumulative)};
  return {.name = "top",
          .summary = "Show the functions in which the time goes, or in which events happen",
          .words = {"[SPEC-or-EVENT...]", 0, Words::kAny, Completes::kSpecsOrEvents},
          .takes_command = true,
          .options =
              TableOptions(top->listing) + own + TraceOptions(*stream) + AnalysisOptions(*stream),
          .notes = kNotes,
          .run = [stream, top](const Invocation& invocation) {
            return Run(invocation, *stream, *top);
          }};
}

}  // namespace tracerd::tracectl
