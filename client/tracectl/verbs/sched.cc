// tracectl sched

#include "client/tracectl/sched/sched.h"

#include "client/tracectl/option_values.h"
#include "client/tracectl/ranking/tracepoint_analysis.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
  latency   For each thread, its waits from a wake-up until it ran. This is the default
  timeline  A line for each switch and migration
  map       A line for each switch, with the thread that each CPU then ran
  off-cpu   Time off the CPU, by the stack with which a thread left it

Threads are woken by others, so it reads the whole machine's switches whatever the target.
latency sorts by max, mean, total, count, preempted, run, switches or migrations, and off-cpu
by total, count, mean or max.

Examples:
  tracectl sched --duration 10s
  tracectl sched timeline -p 1234 --slower-than 5ms
  tracectl sched off-cpu --record sched.rec -- ./prog
  tracectl sched map -i sched.rec
)help";

}  // namespace

Verb SchedVerb() {
  const auto settings = std::make_shared<SchedSettings>();
  const std::vector<Option> own = {{"--slower-than", "TIME", "Only waits of at least this long",
                                    Store(settings->slower_than, ParseDuration)},
                                   Int64Option(settings->stream.quote_int64)};
  return {
      .name = "sched",
      .summary = "Show who waited for a CPU, who ran where, and where threads slept",
      .words = {"[latency|timeline|map|off-cpu]", 0, 1},
      .takes_command = true,
      .options = RankOptions(settings->rank) + own + TracepointAnalysisOptions(settings->stream),
      .notes = kNotes,
      .run = [settings](const Invocation& invocation) { return RunSched(invocation, *settings); }};
}

}  // namespace tracerd::tracectl
