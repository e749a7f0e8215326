// tracectl report

#include "client/tracectl/exports/playback.h"
#include "client/tracectl/profiles/readers.h"
#include "client/tracectl/run_stream.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
SELF is the share of the events in a function itself, and CHILDREN adds those in all that it calls.
A recording has its own names, so this needs no daemon, no privilege and none of the programs.
-o folded is for flame graph tools, -o svg is a flame graph, and -o pprof is for 'go tool pprof'.

Examples:
  tracectl record -F 999 --stack --output cpu.rec -- ./prog
  tracectl report -i cpu.rec
  tracectl report -i cpu.rec --sort comm,line --tree none --limit 10
  tracectl report -i cpu.rec -o svg --output cpu.svg
)help";

absl::StatusOr<int> Run(const Invocation& invocation, StreamSettings& stream,
                        const ListingSettings& listing) {
  RETURN_IF_ERROR(TakePlaybackWords(invocation, "report", stream.playback));
  if (invocation.format == "pprof")
    RETURN_IF_ERROR(CheckBinaryOutput(invocation, stream.output_path));
  return RunStream(invocation, stream, Needs::kAnyDaemon, [&](Output& output) {
    return MakeReporter(output, invocation.format, stream.playback, listing);
  });
}

}  // namespace

Verb ReportVerb() {
  const auto stream = std::make_shared<StreamSettings>();
  const auto listing = std::make_shared<ListingSettings>();
  listing->tree = TreeForm::kCallees;
  return {.name = "report",
          .summary = "Show where a recording's samples and events are, as tables or a flame graph",
          .words = {"[EVENT...]", 0, Words::kAny, Completes::kRecordedEvents},
          .formats = {"folded", "svg", "pprof"},
          .options = PlaybackOptions(stream->playback) + TableOptions(*listing) +
                     TreeOptions(*listing) + std::vector{OutputOption(*stream)},
          .notes = kNotes,
          .run = [stream, listing](const Invocation& invocation) {
            return Run(invocation, *stream, *listing);
          }};
}

}  // namespace tracerd::tracectl
