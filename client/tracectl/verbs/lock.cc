// tracectl lock

#include "client/tracectl/lock/lock.h"

#include "client/tracectl/option_values.h"
#include "client/tracectl/ranking/tracepoint_analysis.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
Kernel locks show through the contention tracepoints, and user locks through their futex waits.
It sorts by total, count, mean, max or unfinished. An unfinished wait had not ended when the trace
did, as in a deadlock.

Examples:
  tracectl lock -p 1234 --duration 10s
  tracectl lock --locks kernel --by caller --duration 5s
  tracectl lock --locks user --by lock,stack --sort max -- ./prog
)help";

}  // namespace

Verb LockVerb() {
  const auto settings = std::make_shared<LockSettings>();
  const std::vector<Option> own = {
      {"--locks", "kernel|user", "Only these locks", Store(settings->only, ParseLockSpace)},
      ListOption("--by", "KEYS", "What a row stands for: any of lock,caller,stack (lock,caller)",
                 settings->by, ParseLockKey),
      Flag("--conditions", "Also count waits for conditions, joins and barriers",
           settings->conditions),
      {"--slower-than", "TIME", "Only waits of at least this long",
       Store(settings->slower_than, ParseDuration)},
      Int64Option(settings->stream.quote_int64)};
  return {
      .name = "lock",
      .summary = "Show which locks threads waited for, and who called for them",
      .takes_command = true,
      .options = own + RankOptions(settings->rank) + TracepointAnalysisOptions(settings->stream),
      .notes = kNotes,
      .run = [settings](const Invocation& invocation) { return RunLock(invocation, *settings); }};
}

}  // namespace tracerd::tracectl
