// tracectl stream

#include "client/tracectl/run_stream.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
An EVENT is a probe's name, a tracepoint or a glob. Only a glob with ':' matches tracepoints.
A filter has == != < <= > >= & && || !, ~ for globs, missing(field), and durations such as 100ms.

Examples:
  tracectl stream parse -p 1234
  tracectl stream 'http_*' --unit nginx --filter 'status >= 500' -o json
  tracectl stream syscalls:sys_enter_read --count 10 -- cat /etc/hosts
)help";

}  // namespace

Verb StreamVerb() {
  const auto settings = std::make_shared<StreamSettings>();
  return {.name = "stream",
          .summary = "Stream the hits of a running daemon's probes, or of tracepoints",
          .words = {"EVENT...", 1, Words::kAny},
          .takes_command = true,
          .options = StreamOptions(*settings),
          .notes = kNotes,
          .run = [settings](const Invocation& invocation) {
            settings->subscription.events = invocation.words;
            return RunStream(invocation, *settings, Needs::kRunningDaemon);
          }};
}

}  // namespace tracerd::tracectl
