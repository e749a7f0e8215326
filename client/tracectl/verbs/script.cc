// tracectl script

#include "client/tracectl/hosts.h"
#include "client/tracectl/run_stream.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
It needs no daemon and no privilege. A cut or damaged file gives all that is intact, and a warning.
A WHEN is a time such as 2026-01-02T03:04:05Z, or an offset from the start such as 90s.
A word that names a recording is one more file, so a shell's glob may follow -i.

Examples:
  tracectl script -i parse.rec
  tracectl script -i night.rec --filter '$duration > 100ms' -o json
  tracectl script -i night.rec --from 9m --to 9m30s -t 1234 'http_*'
)help";

absl::StatusOr<int> Run(const Invocation& invocation, StreamSettings& settings) {
  RETURN_IF_ERROR(RefuseHosts(invocation, "script"));
  for (const std::string& word : invocation.words) {
    const bool is_file = word.find('/') != word.npos || client::ReadRecordingInfo(word).ok();
    (is_file ? settings.playback.files : settings.playback.events).push_back(word);
  }
  if (settings.playback.files.empty()) {
    return InvalidArgument("USAGE", "script needs -i FILE\n  see 'tracectl script --help'");
  }
  return PrintStream(invocation, settings, Needs::kAnyDaemon);
}

}  // namespace

Verb ScriptVerb() {
  const auto settings = std::make_shared<StreamSettings>();
  return {.name = "script",
          .summary = "Print a recording or a snapshot",
          .words = {"[EVENT...]", 0, Words::kAny, Completes::kRecordedEvents},
          .options = PlaybackOptions(settings->playback) + PrintOptions(*settings),
          .notes = kNotes,
          .run = [settings](const Invocation& invocation) { return Run(invocation, *settings); }};
}

}  // namespace tracerd::tracectl
