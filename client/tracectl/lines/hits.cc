#include "client/tracectl/lines/hits.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "client/tracectl/analysis.h"
#include "client/tracectl/lines/line_probes.h"
#include "client/tracectl/output/escape.h"
#include "client/tracectl/output/probe_report.h"
#include "client/tracectl/output/source_report.h"
#include "client/tracectl/report.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

struct Plan {
  client::LineList list;
  std::vector<LineProbe> probes;

  absl::Status Make(const client::Client& client, const client::Scope& scope,
                    const std::string& place) {
    ASSIGN_OR_RETURN(list, client.ListLines(scope, place));
    probes = ProbesFor(list);
    return absl::OkStatus();
  }
};

class HitCounter : public Analysis {
 public:
  HitCounter(Output& output, const Invocation& invocation, const StreamSettings& settings,
             Plan& plan)
      : Analysis(output, invocation.json),
        invocation_(invocation),
        settings_(settings),
        plan_(plan) {}

  absl::Status Begin(client::Stream& stream) override {
    for (const std::string& name : stream.events()) tallies_[name];
    for (const client::Probe& probe : stream.private_probes()) {
      tallies_[probe.name].partial = !probe.uncovered.empty();
    }
    if (!settings_.playback.files.empty()) RETURN_IF_ERROR(PlanForRecording());
    return Analysis::Begin(stream);
  }

  absl::Status Take(const client::Message& message) override {
    const auto* gap = std::get_if<client::Gap>(&message);
    if (gap != nullptr && !gap->probe.empty()) tallies_[gap->probe].partial = true;
    all_partial_ |=
        std::holds_alternative<client::Lost>(message) || (gap != nullptr && gap->probe.empty());
    return Analysis::Take(message);
  }

 private:
  struct Tally {
    uint64_t hits = 0;
    bool partial = false;  // it may have run more often
  };

  // A recording holds no source, so a daemon reads that from the program.
  absl::Status PlanForRecording() {
    const std::string& place = invocation_.words[0];
    const auto call = [&](const client::Client& client) -> absl::StatusOr<bool> {
      RETURN_IF_ERROR(plan_.Make(client, settings_.subscription.scope, place));
      return true;
    };
    const auto nothing = [](bool) { return std::string(); };
    RETURN_IF_ERROR(Report(invocation_, Needs::kAnyDaemon, call, nothing, nothing).status());
    const auto recorded = [&](const LineProbe& probe) { return tallies_.contains(probe.name); };
    if (std::ranges::any_of(plan_.probes, recorded)) return absl::OkStatus();
    return NotFound("UNKNOWN_EVENT",
                    fmt::format("the recording is not of the lines of {}\n  make one "
                                "with 'tracectl lines --hits --record FILE'",
                                Quoted(place)));
  }

  absl::Status OnBatch(const client::Batch& batch) override {
    std::vector<Tally*> tallies;
    for (const client::Schema* schema : batch.schemas())
      tallies.push_back(&tallies_[schema->probe]);
    for (const client::Event event : batch) ++tallies[event.schema_index()]->hits;
    return absl::OkStatus();
  }

  // `tally` is null for a line that was not counted.
  std::string Format(const client::Listing& listing, const client::SourceLine& line,
                     const Tally* tally) const {
    const bool partial = tally != nullptr && (tally->partial || all_partial_);
    if (json()) {
      JsonObject record = LineRecord(plan_.list, listing, line);
      if (tally != nullptr) record.Add("hits", tally->hits).AddIfSet("partial", partial);
      return record.Line();
    }
    if (!line.probeable && !listing.has_source) return "";
    const std::string count = tally != nullptr ? std::to_string(tally->hits)
                              : line.probeable ? "?"
                                               : "-";
    const std::string row = fmt::format("{:>10}{} {:>5}  {}", count, partial ? '+' : ' ', line.line,
                                        PrintableSource(line.text));
    return row.substr(0, row.find_last_not_of(' ') + 1) + "\n";
  }

  absl::Status Finish(const client::Summary& summary) override {
    all_partial_ |= summary.missed != 0;
    std::map<std::pair<size_t, uint32_t>, const Tally*> by_line;
    for (const LineProbe& probe : plan_.probes) {
      if (!probe.refusal.empty())
        Say(fmt::format("line {} is not counted: {}", probe.line, probe.refusal));
      const auto found = tallies_.find(probe.name);
      if (found != tallies_.end()) by_line[{probe.listing, probe.line}] = &found->second;
    }
    std::string text;
    for (size_t i = 0; i < plan_.list.listings.size(); ++i) {
      const client::Listing& listing = plan_.list.listings[i];
      if (!json()) text += (i == 0 ? "" : "\n") + ListingHeading(listing);
      for (const client::SourceLine& line : listing.lines) {
        text += Format(listing, line, by_line[{i, line.line}]);
      }
    }
    return output().Write(text);
  }

  const Invocation& invocation_;
  const StreamSettings& settings_;
  Plan& plan_;
  std::map<std::string, Tally> tallies_;  // by probe
  bool all_partial_ = false;
};

}  // namespace

std::string ListingHeading(const client::Listing& listing) {
  std::string text = listing.source_file;
  if (!listing.function.empty()) {
    text = listing.function + " at " + SourcePosition(text, listing.declaration_line);
  }
  return Printable(text) + (listing.has_source ? "\n" : " (the source is not at hand)\n");
}

absl::StatusOr<int> RunLineHits(const Invocation& invocation, StreamSettings& settings) {
  Plan plan;
  // With a word here, the request gets the scope that a spec would have.
  settings.subscription.events_or_specs = invocation.words;
  settings.prepare = [&](const client::Client& client, client::Subscription& wanted) {
    RETURN_IF_ERROR(plan.Make(client, wanted.scope, invocation.words[0]));
    RETURN_IF_ERROR(MarkRefused(client, wanted.scope, plan.probes));
    wanted.events_or_specs.clear();
    for (const LineProbe& probe : plan.probes) {
      if (probe.refusal.empty()) wanted.events_or_specs.push_back(probe.spec);
    }
    return absl::OkStatus();
  };
  return RunStream(invocation, settings, Needs::kAnyDaemon, [&](Output& output) {
    return std::make_unique<HitCounter>(output, invocation, settings, plan);
  });
}

}  // namespace tracerd::tracectl
