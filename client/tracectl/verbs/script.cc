// tracectl script

#include <utility>

#include "client/tracectl/exports/ctf.h"
#include "client/tracectl/exports/perfetto.h"
#include "client/tracectl/exports/playback.h"
#include "client/tracectl/run_stream.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
It needs no daemon and no privilege. A cut or damaged file gives all that is intact, and a warning.
A WHEN is a time such as 2026-01-02T03:04:05Z, or an offset from the start such as 90s.
A word that names a recording is one more file, so a shell's glob may follow -i.
-o perfetto is for ui.perfetto.dev, with calls as slices. -o ctf writes a folder for babeltrace2.

Examples:
  tracectl script -i parse.rec
  tracectl script -i night.rec --filter '$duration > 100ms' -o json
  tracectl script -i night.rec --from 9m --to 9m30s -t 1234 'http_*'
  tracectl script -i parse.rec -o perfetto --output parse.pftrace
)help";

absl::StatusOr<int> Run(const Invocation& invocation, StreamSettings& settings) {
  RETURN_IF_ERROR(TakePlaybackWords(invocation, "script", settings.playback));
  if (invocation.format == "perfetto") {
    RETURN_IF_ERROR(CheckBinaryOutput(invocation, settings.output_path));
    return RunStream(invocation, settings, Needs::kAnyDaemon,
                     [&](Output& output) { return MakePerfettoWriter(output, settings.playback); });
  }
  if (invocation.format == "ctf") {
    const std::string folder = std::exchange(settings.output_path, "");
    if (Output::IsStandard(folder)) {
      return InvalidArgument("USAGE", "a CTF trace is a folder\n  name one with --output");
    }
    return RunStream(invocation, settings, Needs::kAnyDaemon,
                     [&](Output& output) { return MakeCtfWriter(output, folder); });
  }
  return PrintStream(invocation, settings, Needs::kAnyDaemon);
}

}  // namespace

Verb ScriptVerb() {
  const auto settings = std::make_shared<StreamSettings>();
  return {.name = "script",
          .summary = "Print a recording or a snapshot",
          .words = {"[EVENT...]", 0, Words::kAny, Completes::kRecordedEvents},
          .formats = {"perfetto", "ctf"},
          .options = PlaybackOptions(settings->playback) + PrintOptions(*settings),
          .notes = kNotes,
          .run = [settings](const Invocation& invocation) { return Run(invocation, *settings); }};
}

}  // namespace tracerd::tracectl
