// tracectl list-probes

#include <fmt/format.h>

#include <algorithm>

#include "client/tracectl/output/escape.h"
#include "client/tracectl/output/probe_report.h"
#include "client/tracectl/output/table.h"
#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
A probe is idle (nobody streams it), armed, throttled (over a budget, so armed in turns),
stale (its file changed and it no longer resolves), or waiting (for its file).
HITS/S and COST, a share of one CPU, cover the last few seconds.
CHEAP counts the sites whose instruction the kernel emulates; a hit of another costs far more.

Examples:
  tracectl list-probes
  tracectl list-probes -v 'http_*'
)help";

using Probes = std::vector<client::Probe>;

std::string AsTable(const Probes& probes) {
  std::vector<Row> rows = {{"NAME", "KIND", "STATE", "LIFETIME", "EXPIRES", "STREAMS", "HITS/S",
                            "COST", "SITES", "CHEAP", "OWNER", "FILE", "SPEC"}};
  std::string reasons;
  for (const client::Probe& probe : probes) {
    rows.push_back({probe.name, std::string(Name(probe.kind)), std::string(Name(probe.state)),
                    std::string(Name(probe.lifetime)),
                    probe.expire_time ? FormatSecond(*probe.expire_time) : "-",
                    std::to_string(probe.stream_count), FormatRate(probe.load.hits_per_second),
                    FormatShare(probe.load.cpu_share), std::to_string(probe.sites.size()),
                    probe.file.empty() ? "-"
                                       : std::to_string(std::ranges::count(probe.sites, true,
                                                                           &client::Site::cheap)),
                    OrDash(probe.owner), probe.file.empty() ? "[kernel]" : probe.file, probe.spec});
    if (!probe.state_reason.empty()) {
      reasons += PrintableLines(fmt::format("{} is {}: {}", probe.name, Name(probe.state),
                                            probe.state_reason)) +
                 "\n";
    }
  }
  return FormatTable(rows) + (reasons.empty() ? "" : "\n" + reasons);
}

std::string InFull(const Probes& probes) {
  std::string text;
  for (const client::Probe& probe : probes) {
    text += Printable(fmt::format("{} ({} in {}): {}, {}, added by {} at {}", probe.name,
                                  Name(probe.kind), FileOrKernel(probe.file), Name(probe.state),
                                  Count(probe.stream_count, "stream"), probe.creator,
                                  FormatSecond(probe.create_time)));
    if (probe.stream_count != 0) {
      text +=
          fmt::format("\n  {} hits a second cost {} of a CPU",
                      FormatRate(probe.load.hits_per_second), FormatShare(probe.load.cpu_share));
    }
    if (!probe.owner.empty()) text += "\n  owner " + Printable(probe.owner);
    text += "\n  spec " + Printable(probe.spec) + "\n" + DescribeProbe(probe);
  }
  return text;
}

absl::StatusOr<int> Run(const Invocation& invocation, bool verbose) {
  return Report(
      invocation, Needs::kRunningDaemon,
      [&](const client::Client& client) { return client.ListProbes(invocation.words); },
      [&](const Probes& probes) {
        if (probes.empty()) return Nothing("no probes", invocation.words);
        return verbose ? InFull(probes) : AsTable(probes);
      },
      [](const Probes& probes) { return Records(probes, ProbeRecord); });
}

}  // namespace

Verb ListProbesVerb() {
  const auto verbose = std::make_shared<bool>();
  return {.name = "list-probes",
          .summary = "List the daemon's probes",
          .words = {"[GLOB...]", 0, Words::kAny, Completes::kProbes},
          .options = {Flag("-v,--verbose", "Show each probe's fields, sites and author", *verbose)},
          .notes = kNotes,
          .run = [verbose](const Invocation& invocation) { return Run(invocation, *verbose); }};
}

}  // namespace tracerd::tracectl
