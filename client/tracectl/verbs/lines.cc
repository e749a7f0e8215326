// tracectl lines

#include <fmt/format.h>

#include "client/tracectl/options.h"
#include "client/tracectl/output/escape.h"
#include "client/tracectl/output/probe_report.h"
#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
A line that can be probed has two numbers: N for the place SRC:N, and +N for the place FUNC:N.

Examples:
  tracectl lines -x ./prog parse
  tracectl lines -x ./prog http.c:200-230
  tracectl lines -k vmlinux getname_flags
)help";

// The N of FUNC:N, where there is one.
std::optional<uint32_t> Offset(const client::Listing& listing, const client::SourceLine& line) {
  if (listing.function.empty() || line.line < listing.declaration_line) return std::nullopt;
  return line.line - listing.declaration_line;
}

std::string ListingText(const client::Listing& listing) {
  std::string text = listing.source_file;
  if (!listing.function.empty()) {
    text = listing.function + " at " + SourcePosition(text, listing.declaration_line);
  }
  text = Printable(text) + (listing.has_source ? "\n" : " (the source is not at hand)\n");
  for (const client::SourceLine& line : listing.lines) {
    if (!line.probeable && !listing.has_source) continue;
    const auto offset = Offset(listing, line);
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
      JsonObject record("line");
      record.AddIfSet("file", list.file)
          .AddIfSet("function", listing.function)
          .Add("source_file", listing.source_file)
          .Add("line", line.line);
      if (const auto offset = Offset(listing, line)) record.Add("offset", *offset);
      if (listing.has_source) record.Add("text", line.text);
      return record.Add("probeable", line.probeable);
    });
  }
  return lines;
}

}  // namespace

Verb LinesVerb() {
  const auto scope = std::make_shared<client::Scope>();
  return {.name = "lines",
          .summary = "Show a function's source, with the lines that can be probed numbered",
          .words = {"FUNC[@SRC]|SRC:FIRST-LAST", 1, 1, Completes::kPlaces},
          .options = ScopeOptions(*scope),
          .notes = kNotes,
          .run = [scope](const Invocation& invocation) {
            const auto call = [&](const client::Client& client) {
              return client.ListLines(*scope, invocation.words[0]);
            };
            return Report(invocation, Needs::kAnyDaemon, call, AsText, AsJson);
          }};
}

}  // namespace tracerd::tracectl
