#include "client/tracectl/lines/line_probes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <span>

#include "client/tracectl/output/source_report.h"
#include "lib/base/status.h"

namespace tracerd::tracectl {
namespace {

constexpr size_t kMaxStemBytes = 40;  // leaves room for the numbers in a name's 63

std::string QuotedPath(std::string_view path) {
  std::string quoted = "\"";
  for (const char c : path) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

std::string StemOf(const client::Listing& listing) {
  const std::string& file = listing.source_file;
  std::string stem = listing.function.empty() ? file.substr(file.rfind('/') + 1) : listing.function;
  stem.resize(std::min(stem.size(), kMaxStemBytes));
  std::ranges::replace_if(
      stem, [](unsigned char c) { return c > 127 || std::isalnum(c) == 0; }, '_');
  return stem.empty() || std::isdigit(stem[0]) != 0 ? "_" + stem : stem;
}

// Other errors are left for the subscription to report.
void TryAll(const client::Client& client, const client::Scope& scope, std::span<LineProbe> probes,
            absl::Status& first_refusal) {
  std::vector<std::string> specs;
  for (const LineProbe& probe : probes) specs.push_back(probe.spec);
  const absl::Status status =
      client.AddProbes(specs, scope, {.replace = true, .dry_run = true}).status();
  if (ReasonOf(status) != "CANNOT_PROBE" && ReasonOf(status) != "NO_CODE") return;
  if (probes.size() > 1) {
    TryAll(client, scope, probes.first(probes.size() / 2), first_refusal);
    TryAll(client, scope, probes.subspan(probes.size() / 2), first_refusal);
    return;
  }
  first_refusal.Update(status);
  const std::string message = MessageOf(status);
  probes[0].refusal = message.substr(0, message.find('\n'));
}

}  // namespace

std::vector<LineProbe> ProbesFor(const client::LineList& list) {
  std::vector<LineProbe> probes;
  std::map<std::string, size_t> uses;
  for (size_t i = 0; i < list.listings.size(); ++i) {
    const client::Listing& listing = list.listings[i];
    const std::string stem = StemOf(listing);
    const size_t earlier = uses[stem]++;
    for (const client::SourceLine& line : listing.lines) {
      if (!line.probeable) continue;
      const uint32_t number = LineOffset(listing, line).value_or(line.line);
      const std::string name =
          fmt::format("{}_L{}{}", stem, number, earlier == 0 ? "" : fmt::format("_{}", earlier));
      probes.push_back({i, line.line, name,
                        fmt::format("{}={}@{}:{}", name, listing.function,
                                    QuotedPath(listing.source_file), number)});
    }
  }
  return probes;
}

absl::Status MarkRefused(const client::Client& client, const client::Scope& scope,
                         std::vector<LineProbe>& probes) {
  if (probes.empty()) {
    return NotFound("NO_CODE",
                    "none of those lines has code\n  without --hits, it shows those that have");
  }
  absl::Status first_refusal;
  TryAll(client, scope, probes, first_refusal);
  const auto placed = [](const LineProbe& probe) { return probe.refusal.empty(); };
  return std::ranges::any_of(probes, placed) ? absl::OkStatus() : first_refusal;
}

}  // namespace tracerd::tracectl
