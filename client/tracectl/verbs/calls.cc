// tracectl calls

#include "client/tracectl/analysis.h"
#include "client/tracectl/calls/reader.h"
#include "client/tracectl/calls/specs.h"
#include "client/tracectl/option_values.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
A GLOB names functions of the target's program, of -x FILE, or of the kernel. Parameters and results
need debug data or BTF. More arguments may follow it, as in a SPEC: 'parse req->path:string'.
With --library a GLOB names what the program imports, and is '*' if none is given.
With -i it selects among the recording's functions.
Durations include the probes' own cost, which is some microseconds for each call within.

Examples:
  tracectl calls '*' -- ./prog
  tracectl calls 'http_*' -p 1234 --slower-than 10ms --depth 3
  tracectl calls '*' --summary --sort calls -- ./prog
  tracectl calls --library -- ls
  tracectl calls --library libc 'str*' -- ./prog
  tracectl calls 'vfs_*' -- cat /etc/hosts
)help";

struct Settings {
  StreamSettings stream;
  CallFilter filter;
  bool summary = false;
  std::optional<CallOrder> order;
  std::optional<uint64_t> limit;
  bool library = false;
  std::string library_name;
};

absl::Status ChooseEvents(const Invocation& invocation, Settings& settings) {
  std::vector<std::string> words = invocation.words;
  if (!settings.library_name.empty()) words.push_back(settings.library_name);
  client::Playback& playback = settings.stream.playback;
  if (playback.files.empty()) {
    ASSIGN_OR_RETURN(settings.stream.subscription.events_or_specs,
                     CallSpecs(words, settings.library));
    return absl::OkStatus();
  }
  if (!settings.library) return absl::OkStatus();
  return InvalidArgument("USAGE", "--library is for live events, so it cannot go with -i");
}

absl::StatusOr<int> Run(const Invocation& invocation, Settings& settings) {
  if (!settings.summary && (settings.order || settings.limit)) {
    return InvalidArgument("USAGE", "--sort and --limit need --summary");
  }
  RETURN_IF_ERROR(ChooseEvents(invocation, settings));
  const auto make_view = [&](TextBuffer& out) {
    const CallTableOptions table{settings.order.value_or(CallOrder::kSelf),
                                 settings.limit.value_or(UINT64_MAX), invocation.json};
    if (settings.summary) return MakeCallTable(settings.filter, table, out);
    return invocation.json ? MakeCallRecords(settings.filter, settings.stream.quote_int64, out)
                           : MakeCallTree(settings.filter, out);
  };
  return RunStream(invocation, settings.stream, Needs::kAnyDaemon, [&](Output& output) {
    return std::make_unique<CallReader>(output, invocation.json, settings.stream.playback,
                                        invocation.words, make_view);
  });
}

std::vector<Option> OwnOptions(Settings& settings) {
  const auto set_library = [&settings](const std::string& name) {
    settings.library = true;
    settings.library_name = name;
    return absl::OkStatus();
  };
  return {{"--library", "[LIB]", "Show the program's calls into its libraries, or into this one",
           set_library},
          {"--depth", "N", "Only the outermost N levels", Store(settings.filter.depth, ParseCount)},
          {"--slower-than", "TIME", "Only calls that take at least this long",
           Store(settings.filter.slower_than, ParseDuration)},
          Flag("--summary", "Show each function's calls and time instead of the tree",
               settings.summary),
          {"--sort", "KEY", "Order the summary by self, total, calls, max or name (self)",
           Store(settings.order, ParseCallOrder)},
          {"--limit", "N", "Only the summary's first N rows", Store(settings.limit, ParseCount)},
          Int64Option(settings.stream.quote_int64)};
}

}  // namespace

Verb CallsVerb() {
  const auto settings = std::make_shared<Settings>();
  return {.name = "calls",
          .summary = "Show the tree of calls, with arguments, results and durations",
          .words = {"[GLOB...]", 0, Words::kAny, Completes::kSpecs},
          .takes_command = true,
          .options = OwnOptions(*settings) +
                     Without(Without(TraceOptions(settings->stream), OptionsOfSingleEvents()),
                             {"--stack-size"}) +
                     AnalysisOptions(settings->stream),
          .notes = kNotes,
          .run = [settings](const Invocation& invocation) { return Run(invocation, *settings); }};
}

}  // namespace tracerd::tracectl
