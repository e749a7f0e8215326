// tracectl lines

#include <fmt/format.h>

#include <algorithm>

#include "client/tracectl/analysis.h"
#include "client/tracectl/lines/hits.h"
#include "client/tracectl/options.h"
#include "client/tracectl/output/escape.h"
#include "client/tracectl/output/source_report.h"
#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
A line that can be probed has two numbers: N for the place SRC:N, and +N for the place FUNC:N.
With --hits it has its count and N. "-" marks a line without code, "?" one that could not be
probed, and "+" a count that may be short. A line counts the runs of its first statement.

Examples:
  tracectl lines -x ./prog parse
  tracectl lines -x ./prog http.c:200-230
  tracectl lines -k vmlinux getname_flags
  tracectl lines parse --hits -- ./prog
  tracectl lines parse --hits -p 1234 --duration 10s --budget 100%
)help";

std::string ListingText(const client::Listing& listing) {
  std::string text = ListingHeading(listing);
  for (const client::SourceLine& line : listing.lines) {
    if (!line.probeable && !listing.has_source) continue;
    const auto offset = LineOffset(listing, line);
    const std::string row = fmt::format(
        "{:>6} {:>5}  {}", line.probeable ? std::to_string(line.line) : "",
        line.probeable && offset ? fmt::format("+{}", *offset) : "", PrintableSource(line.text));
    text += row.substr(0, row.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string AsText(const client::LineList& list) {
  return Join(Map(list.listings, ListingText), "\n");
}

std::string AsJson(const client::LineList& list) {
  std::string lines;
  for (const client::Listing& listing : list.listings) {
    lines += Records(listing.lines, [&](const client::SourceLine& line) {
      return LineRecord(list, listing, line);
    });
  }
  return lines;
}

struct Settings {
  bool hits = false;
  StreamSettings stream;
  std::string for_hits;  // something that was given, and means nothing without --hits
};

std::vector<Option> OptionsOf(Settings& settings) {
  client::Scope unused;
  const std::vector<Option> for_listing = ScopeOptions(unused);
  std::vector<Option> options =
      Without(Without(TraceOptions(settings.stream), OptionsOfSingleEvents()), {"--stack-size"}) +
      AnalysisOptions(settings.stream);
  for (Option& option : options) {
    if (std::ranges::count(for_listing, option.names, &Option::names) != 0) continue;
    option.set = [&settings, plain = option](const std::string& value) {
      settings.for_hits = Split(plain.names, ',').back();
      return plain.set(value);
    };
  }
  return std::vector{Flag("--hits", "Count how often each line runs", settings.hits)} + options;
}

absl::StatusOr<int> Run(const Invocation& invocation, Settings& settings) {
  if (settings.hits) return RunLineHits(invocation, settings.stream);
  if (!invocation.command.empty()) settings.for_hits = "a command";
  if (!settings.for_hits.empty()) {
    return InvalidArgument("USAGE",
                           settings.for_hits + " needs --hits\n  see 'tracectl lines --help'");
  }
  client::Scope scope = settings.stream.subscription.scope;
  scope.pids = settings.stream.subscription.target.pids;
  const auto call = [&](const client::Client& client) {
    return client.ListLines(scope, invocation.words[0]);
  };
  return Report(invocation, Needs::kAnyDaemon, call, AsText, AsJson);
}

}  // namespace

Verb LinesVerb() {
  const auto settings = std::make_shared<Settings>();
  return {
      .name = "lines",
      .summary = "Show a function's source, and which lines can be probed or how often each runs",
      .words = {"FUNC[@SRC]|SRC:FIRST-LAST", 1, 1, Completes::kPlaces},
      .takes_command = true,
      .options = OptionsOf(*settings),
      .notes = kNotes,
      .run = [settings](const Invocation& invocation) { return Run(invocation, *settings); }};
}

}  // namespace tracerd::tracectl
