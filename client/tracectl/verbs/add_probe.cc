// tracectl add-probe

#include <fmt/format.h>

#include "client/tracectl/option_values.h"
#include "client/tracectl/options.h"
#include "client/tracectl/output/probe_report.h"
#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
A SPEC is as in perf probe:
  [NAME=]FUNC[@SRC][:LINE|+OFFSET|%return|;PATTERN] [[name=]ARG[:TYPE]]...
  [NAME=]SRC:LINE [[name=]ARG[:TYPE]]...
All of them are added, or none. A probe costs nothing until it is streamed.

Examples:
  tracectl add-probe -x ./prog 'in=parse buf:string length' 'out=parse%return $retval'
  tracectl add-probe -p 1234 'http.c:212 request->path:string'
  tracectl add-probe --persist --ttl 7d -x /usr/bin/web 'get%return $duration'
  tracectl add-probe --dry-run 'vfs_read count'
)help";

struct Settings {
  client::Scope scope;
  client::AddOptions options;
};

std::string Headline(const client::AddedProbe& added) {
  const std::string what = Printable(fmt::format(
      "{} ({} in {})", added.probe.name, Name(added.probe.kind), FileOrKernel(added.probe.file)));
  switch (added.change) {
    case client::Change::kNone:
      return "would add " + what;
    case client::Change::kUnchanged:
      return "unchanged " + what + ": it is there already, so nothing changed";
    default:
      return fmt::format("{} {}", Name(added.change), what);
  }
}

std::string AsText(const std::vector<client::AddedProbe>& probes) {
  std::string text;
  for (const auto& added : probes) text += Headline(added) + "\n" + DescribeProbe(added.probe);
  return text;
}

std::string AsJson(const std::vector<client::AddedProbe>& probes) {
  return Records(probes, [](const client::AddedProbe& added) {
    return ProbeRecord(added.probe).Add("change", Name(added.change));
  });
}

absl::StatusOr<int> Run(const Invocation& invocation, const Settings& settings) {
  const auto call = [&](const client::Client& client) {
    return client.AddProbes(invocation.words, settings.scope, settings.options);
  };
  const Needs needs = settings.options.dry_run ? Needs::kAnyDaemon : Needs::kRunningDaemon;
  return Report(invocation, needs, call, AsText, AsJson);
}

}  // namespace

Verb AddProbeVerb() {
  const auto settings = std::make_shared<Settings>();
  const std::vector<Option> own = {
      NoInlinesOption(settings->scope),
      Flag("--persist", "Keep it across restarts and reboots; it waits for a missing file",
           settings->options.persist),
      {"--ttl", "TIME", "Remove it after this long, such as 10m",
       Store(settings->options.ttl, ParseDuration)},
      Flag("--replace", "Replace a different probe of that name; its streams stay open",
           settings->options.replace),
      Flag("--dry-run", "Show what would be added; needs no running daemon",
           settings->options.dry_run)};
  return {.name = "add-probe",
          .summary = "Add probes to a running daemon, for any client to stream",
          .words = {"SPEC...", 1, Words::kAny, Completes::kSpecs},
          .options = ScopeOptions(settings->scope) + own,
          .notes = kNotes,
          .run = [settings](const Invocation& invocation) { return Run(invocation, *settings); }};
}

}  // namespace tracerd::tracectl
