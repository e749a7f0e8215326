// tracectl stream

#include "client/tracectl/option_values.h"
#include "client/tracectl/run_stream.h"
#include "client/tracectl/sampling_options.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
An EVENT is a probe's name, a tracepoint or a glob. Only a glob with ':' matches tracepoints.
A filter has == != < <= > >= & && || !, ~ for globs, missing(field), and durations such as 100ms.
With --recorder it reads that recorder, and needs no EVENT.

Examples:
  tracectl stream parse -p 1234
  tracectl stream 'http_*' --unit nginx --filter 'status >= 500' -o json
  tracectl stream syscalls:sys_enter_read --count 10 -- cat /etc/hosts
  tracectl stream --recorder web --since 5m
)help";

absl::StatusOr<int> Run(const Invocation& invocation, StreamSettings& settings) {
  client::Subscription& wanted = settings.subscription;
  if (wanted.recorder.empty() && wanted.since)
    return InvalidArgument("USAGE", "--since needs --recorder");
  if (wanted.recorder.empty()) {
    RETURN_IF_ERROR(CheckEventsAreNamed("stream", "EVENT...", invocation, wanted));
  }
  wanted.events = invocation.words;
  return PrintStream(invocation, settings, Needs::kRunningDaemon);
}

}  // namespace

Verb StreamVerb() {
  const auto settings = std::make_shared<StreamSettings>();
  const std::vector<Option> own = {
      {"--recorder", "RECORDER", "Read this recorder's events, and go on live",
       Store(settings->subscription.recorder, Verbatim)},
      {"--since", "TIME", "Begin this far back in its history, such as 5m",
       Store(settings->subscription.since, ParseDurationOrZero)}};
  return {.name = "stream",
          .summary = "Stream the hits of a running daemon's probes, or of tracepoints",
          .words = {"EVENT...", 0, Words::kAny, Completes::kEvents},
          .takes_command = true,
          .options = StreamOptions(*settings) + own + PrintOptions(*settings),
          .notes = kNotes,
          .run = [settings](const Invocation& invocation) { return Run(invocation, *settings); }};
}

}  // namespace tracerd::tracectl
