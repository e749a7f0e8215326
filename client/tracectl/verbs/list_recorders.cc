// tracectl list-recorders

#include <fmt/format.h>

#include "client/tracectl/output/escape.h"
#include "client/tracectl/output/recorder_report.h"
#include "client/tracectl/output/table.h"
#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
A recorder is recording, waiting (it cannot subscribe yet), or ended (its history can be read).
KEPT and MEMORY are its history. 'tracectl list-streams' shows what it costs.

Examples:
  tracectl list-recorders
  tracectl list-recorders -v 'web*'
)help";

using Recorders = std::vector<client::Recorder>;

std::string AsTable(const Recorders& recorders) {
  std::vector<Row> rows = {{"NAME", "STATE", "LIFETIME", "KEPT", "MEMORY", "OLDEST", "LOST",
                            "TRIGGERS", "OWNER", "EVENTS"}};
  std::string reasons;
  for (const client::Recorder& one : recorders) {
    rows.push_back({one.spec.name, std::string(Name(one.state)), std::string(Name(one.lifetime)),
                    std::to_string(one.kept_events), FormatSize(one.kept_bytes),
                    one.oldest_time ? FormatSecond(*one.oldest_time) : "-",
                    std::to_string(one.totals.lost), std::to_string(one.spec.triggers.size()),
                    OrDash(one.owner), Join(one.events, ",")});
    if (!one.state_reason.empty()) {
      reasons += PrintableLines(one.spec.name + ": " + one.state_reason) + "\n";
    }
  }
  return FormatTable(rows) + (reasons.empty() ? "" : "\n" + reasons);
}

std::string InFull(const Recorders& recorders) {
  std::string text;
  for (const client::Recorder& one : recorders) {
    const std::string origin =
        one.declared_in.empty() ? "added by " + one.creator : "declared in " + one.declared_in;
    text +=
        Printable(fmt::format("{}: {}, {} in {}, {}", one.spec.name, Name(one.state),
                              Count(one.kept_events, "event"), FormatSize(one.kept_bytes), origin));
    if (!one.owner.empty()) text += "\n  owner " + Printable(one.owner);
    text += "\n" + DescribeRecorder(one);
  }
  return text;
}

absl::StatusOr<int> Run(const Invocation& invocation, bool verbose) {
  return Report(
      invocation, Needs::kRunningDaemon,
      [&](const client::Client& client) { return client.ListRecorders(invocation.words); },
      [&](const Recorders& recorders) {
        if (recorders.empty()) return Nothing("no recorders", invocation.words);
        return verbose ? InFull(recorders) : AsTable(recorders);
      },
      [](const Recorders& recorders) { return Records(recorders, RecorderRecord); });
}

}  // namespace

Verb ListRecordersVerb() {
  const auto verbose = std::make_shared<bool>();
  return {.name = "list-recorders",
          .summary = "List the daemon's recorders",
          .words = {"[GLOB...]", 0, Words::kAny, Completes::kRecorders},
          .options = {Flag("-v,--verbose", "Show each recorder's definition", *verbose)},
          .notes = kNotes,
          .run = [verbose](const Invocation& invocation) { return Run(invocation, *verbose); }};
}

}  // namespace tracerd::tracectl
