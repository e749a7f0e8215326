// tracectl record

#include "client/tracectl/hosts.h"
#include "client/tracectl/run_stream.h"
#include "client/tracectl/sampling_options.h"
#include "client/tracectl/stream_printer.h"
#include "client/tracectl/verbs/verbs.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
It takes all that 'tracectl trace' takes, and 'tracectl script' prints the recording.
Events reach the file within 250 ms. Those that a full disk does not take are counted as lost.
With -o json, standard output has every record but the events.
Several hosts each get a file: a.rec becomes a.HOST_PORT.rec.

Examples:
  tracectl record --output parse.rec -x ./prog 'parse buf:string length' -- ./prog
  tracectl record --output exec.rec sched:sched_process_exec --with cmdline --duration 1h
)help";

class RecordingWriter : public StreamConsumer {
 public:
  // `file` is not used with several hosts, which each get a file that is named after `path`.
  RecordingWriter(const Invocation& invocation, std::string path, Output& file)
      : invocation_(invocation),
        path_(std::move(path)),
        file_(file),
        printer_(standard_, invocation.json, false) {}

  absl::Status Begin(client::Stream& stream) override {
    if (invocation_.hosts.size() < 2) {
      RETURN_IF_ERROR(Record(stream, file_, ""));
      return printer_.Begin(stream);
    }
    for (const std::string& host : stream.hosts()) {
      const std::string path = PathForHost(invocation_, path_, host);
      ASSIGN_OR_RETURN(Output file, Output::Open(path));
      RETURN_IF_ERROR(Record(stream, file, host));
      Say(host + ": recording to " + Quoted(path));
    }
    return printer_.Begin(stream);
  }

  absl::Status Take(const client::Message& message) override {
    if (std::holds_alternative<client::Batch>(message)) return absl::OkStatus();
    return printer_.Take(message);
  }

 private:
  static absl::Status Record(client::Stream& stream, Output& file, const std::string& host) {
    RETURN_IF_ERROR(file.Write(""));  // empties it
    return stream.RecordTo(file.fd(), host);
  }

  const Invocation& invocation_;
  const std::string path_;
  Output& file_;
  Output standard_;
  StreamPrinter printer_;
};

absl::StatusOr<int> Run(const Invocation& invocation, StreamSettings& settings) {
  RETURN_IF_ERROR(
      CheckEventsAreNamed("record", "SPEC-or-EVENT...", invocation, settings.subscription));
  if (settings.output_path.empty()) {
    return InvalidArgument("USAGE", "record needs --output FILE\n  see 'tracectl record --help'");
  }
  RETURN_IF_ERROR(CheckRecordingOutput(settings.output_path, invocation));
  settings.subscription.events_or_specs = invocation.words;
  const std::string path = settings.output_path;
  settings.writes_recording = invocation.hosts.size() < 2;
  if (!settings.writes_recording) settings.output_path.clear();
  return RunStream(invocation, settings, Needs::kAnyDaemon, [&](Output& file) {
    return std::make_unique<RecordingWriter>(invocation, path, file);
  });
}

}  // namespace

Verb RecordVerb() {
  const auto settings = std::make_shared<StreamSettings>();
  const std::vector<Option> own = {RecordingOutputOption(settings->output_path),
                                   Int64Option(settings->quote_int64)};
  return {.name = "record",
          .summary = "Trace into a file, for 'tracectl script' to print",
          .words = {"SPEC-or-EVENT...", 0, Words::kAny, Completes::kSpecsOrEvents},
          .takes_command = true,
          .options = TraceOptions(*settings) + own,
          .notes = kNotes,
          .run = [settings](const Invocation& invocation) { return Run(invocation, *settings); }};
}

}  // namespace tracerd::tracectl
