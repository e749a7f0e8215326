// tracectl record

#include "client/tracectl/run_stream.h"
#include "client/tracectl/stream_printer.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
It takes all that 'tracectl trace' takes, and 'tracectl script' prints the recording.
Events reach the file within 250 ms. Those that a full disk does not take are counted as lost.
With -o json, standard output has every record but the events.

Examples:
  tracectl record --output parse.rec -x ./prog 'parse buf:string length' -- ./prog
  tracectl record --output exec.rec sched:sched_process_exec --with cmdline --duration 1h
)help";

class RecordingWriter : public StreamConsumer {
 public:
  RecordingWriter(Output& file, bool json) : file_(file), printer_(standard_, json, false) {}

  absl::Status Begin(client::Stream& stream) override {
    RETURN_IF_ERROR(file_.Write(""));  // empties it
    RETURN_IF_ERROR(stream.RecordTo(file_.fd()));
    return printer_.Begin(stream);
  }

  absl::Status Take(const client::Message& message) override {
    if (std::holds_alternative<client::Batch>(message)) return absl::OkStatus();
    return printer_.Take(message);
  }

 private:
  Output& file_;
  Output standard_;
  StreamPrinter printer_;
};

absl::StatusOr<int> Run(const Invocation& invocation, StreamSettings& settings) {
  if (settings.output_path.empty()) {
    return InvalidArgument("USAGE", "record needs --output FILE\n  see 'tracectl record --help'");
  }
  RETURN_IF_ERROR(CheckRecordingOutput(settings.output_path, invocation.json));
  settings.subscription.events_or_specs = invocation.words;
  settings.writes_recording = true;
  return RunStream(invocation, settings, Needs::kAnyDaemon, [&](Output& file) {
    return std::make_unique<RecordingWriter>(file, invocation.json);
  });
}

}  // namespace

Verb RecordVerb() {
  const auto settings = std::make_shared<StreamSettings>();
  const std::vector<Option> own = {RecordingOutputOption(settings->output_path),
                                   Int64Option(*settings)};
  return {.name = "record",
          .summary = "Trace into a file, for 'tracectl script' to print",
          .words = {"SPEC-or-EVENT...", 1, Words::kAny, Completes::kSpecsOrEvents},
          .takes_command = true,
          .options = TraceOptions(*settings) + own,
          .notes = kNotes,
          .run = [settings](const Invocation& invocation) { return Run(invocation, *settings); }};
}

}  // namespace tracerd::tracectl
