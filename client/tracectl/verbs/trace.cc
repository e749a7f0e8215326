// tracectl trace

#include "client/tracectl/run_stream.h"
#include "client/tracectl/sampling_options.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
A word is an event if it names one (see 'tracectl events'), and otherwise a SPEC:
  [NAME=]FUNC[@SRC][:LINE|+OFFSET|%return|;PATTERN] [[name=]ARG[:TYPE]]...
  [NAME=]SRC:LINE [[name=]ARG[:TYPE]]...
Its probes vanish with it. With no daemon running, it starts a private one.
Without -x, a place is looked for in the target's program and libraries, then the kernel.

Examples:
  tracectl trace -x ./prog 'parse buf:string length' 'parse%return $retval' -- ./prog
  tracectl trace -p 1234 'http.c:212 request->path:string' --duration 10s
  tracectl trace -x libc 'malloc size=%di:u64' --filter 'size > 4096' -- ls
  tracectl trace sched:sched_process_exec --with ppid,cmdline -o json
  tracectl trace -F 99 --regs -p 1234
  tracectl trace mem:counter:w -- ./prog
)help";

}  // namespace

Verb TraceVerb() {
  const auto settings = std::make_shared<StreamSettings>();
  return {.name = "trace",
          .summary = "Add probes, stream their hits, and remove them again",
          .words = {"SPEC-or-EVENT...", 0, Words::kAny, Completes::kSpecsOrEvents},
          .takes_command = true,
          .options = TraceOptions(*settings) + PrintOptions(*settings),
          .notes = kNotes,
          .run = [settings](const Invocation& invocation) -> absl::StatusOr<int> {
            RETURN_IF_ERROR(CheckEventsAreNamed("trace", "SPEC-or-EVENT...", invocation,
                                                settings->subscription));
            settings->subscription.events_or_specs = invocation.words;
            return PrintStream(invocation, *settings, Needs::kAnyDaemon);
          }};
}

}  // namespace tracerd::tracectl
