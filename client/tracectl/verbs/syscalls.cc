// tracectl syscalls

#include "client/tracectl/option_values.h"
#include "client/tracectl/ranking/tracepoint_analysis.h"
#include "client/tracectl/syscalls/consumer.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
A CALL is a name, a glob, or one of the classes file, desc, network, process, signal, ipc, memory,
creds, clock and %stat. A '!' before a CALL or an ERROR leaves it out.
A call is shown when it returns. --path sees paths made absolute, and those of descriptors.

Examples:
  tracectl syscalls -- cat /etc/hosts
  tracectl syscalls -p 1234 file network --errno '!EAGAIN'
  tracectl syscalls 'unlink*' 'rename*' --path '/srv/data/*' --with uid,cmdline
  tracectl syscalls --unit nginx --summary --duration 10s
)help";

struct Settings {
  StreamSettings stream;
  CallSelection selection;
  RankSettings rank;
  bool summary = false;
  bool faults = false;
};

absl::StatusOr<std::unique_ptr<SystemCallView>> MakeView(const Settings& settings, bool json,
                                                         TextBuffer& out) {
  if (settings.summary) return MakeSystemCallTotals(settings.rank, json, out);
  if (!settings.rank.sort.empty() || settings.rank.limit) {
    return InvalidArgument("USAGE", "--sort and --limit need --summary");
  }
  return json ? MakeSystemCallRecords(settings.stream.quote_int64, out) : MakeSystemCallLines(out);
}

absl::StatusOr<int> Run(const Invocation& invocation, Settings& settings) {
  settings.selection.words = invocation.words;
  ASSIGN_OR_RETURN(const CallFilter filter, MakeCallFilter(settings.selection));
  ChooseSystemCallEvents(filter, settings.faults, settings.stream);
  TextBuffer text;
  ASSIGN_OR_RETURN(const auto view, MakeView(settings, invocation.json, text));
  return RunStream(invocation, settings.stream, Needs::kAnyDaemon, [&](Output& output) {
    return std::make_unique<SystemCallConsumer>(output, invocation.json, *view, text);
  });
}

std::vector<Option> OwnOptions(Settings& settings) {
  CallSelection& selection = settings.selection;
  return {
      ListOption("--errno", "ERROR", "Only calls that fail with this, or with 'any'",
                 selection.errors, Verbatim),
      {"--path", "GLOB", "Only calls on a file whose path matches", Append(selection.paths), true},
      {"--slower-than", "TIME", "Only calls that take at least this long",
       Store(selection.slower_than, ParseDuration)},
      Flag("--faults", "Also show major and minor page faults", settings.faults),
      Flag("--summary", "Count the calls, errors and time instead", settings.summary),
      {"--sort", "KEY", "Order the summary by total, calls, errors, mean or max (total)",
       Store(settings.rank.sort, Verbatim)},
      {"--limit", "N", "Only the summary's first N rows", Store(settings.rank.limit, ParseCount)},
      Int64Option(settings.stream.quote_int64)};
}

}  // namespace

Verb SyscallsVerb() {
  const auto settings = std::make_shared<Settings>();
  return {.name = "syscalls",
          .summary = "Show system calls and signals, as strace does",
          .words = {"[CALL...]", 0, Words::kAny},
          .takes_command = true,
          .options = OwnOptions(*settings) +
                     Without(StreamOptions(settings->stream),
                             {"--stack", "--stack-size", "--frequency", "--period", "--regs"}) +
                     AnalysisOptions(settings->stream),
          .notes = kNotes,
          .run = [settings](const Invocation& invocation) { return Run(invocation, *settings); }};
}

}  // namespace tracerd::tracectl
