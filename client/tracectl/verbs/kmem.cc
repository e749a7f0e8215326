// tracectl kmem

#include "client/tracectl/kmem/kmem.h"

#include "client/tracectl/option_values.h"
#include "client/tracectl/ranking/tracepoint_analysis.h"
#include "client/tracectl/verbs/verbs.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
It counts the target's calls of kmalloc and kmem_cache_alloc, and reads the whole machine's frees.
It sorts by given, requested, fragmentation, count, cross-cpu, unfreed or outstanding.

Examples:
  tracectl kmem --duration 10s
  tracectl kmem --sort outstanding --by stack -- ./prog
  tracectl kmem -i kmem.rec --by allocation --sort cross-cpu
)help";

}  // namespace

Verb KmemVerb() {
  const auto settings = std::make_shared<KmemSettings>();
  const std::vector<Option> own = {{"--by", "site|allocation|stack", "What a row stands for (site)",
                                    Store(settings->by, ParseKmemKey)}};
  return {
      .name = "kmem",
      .summary = "Show the kernel's allocations, and which are still outstanding",
      .takes_command = true,
      .options = own + RankOptions(settings->rank) + TracepointAnalysisOptions(settings->stream),
      .notes = kNotes,
      .run = [settings](const Invocation& invocation) { return RunKmem(invocation, *settings); }};
}

}  // namespace tracerd::tracectl
