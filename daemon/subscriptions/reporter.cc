#include "daemon/subscriptions/reporter.h"

#include <fmt/format.h>

#include "lib/base/text.h"
#include "lib/event/timestamp.h"

namespace tracerd::subscriptions {

v1::SubscribeResponse MakeNotice(std::string_view code, std::string_view probe,
                                 std::string_view message) {
  v1::SubscribeResponse response;
  v1::Notice& notice = *response.mutable_notice();
  *notice.mutable_time() = event::ToTimestamp(WallNs());
  notice.set_code(std::string(code));
  notice.set_probe(std::string(probe));
  notice.set_message(ToUtf8(message));
  return response;
}

Reporter::~Reporter() {
  for (auto& [name, standing] : standings_) Use({}, standing);
}

void Reporter::Use(const probes::Probes& places, Standing& standing) {
  auto before = std::exchange(standing.used, {});
  for (const auto& [family, build] : before) --family->users;
  for (const auto& place : places) {
    standing.used[place->family] = before[place->family];
    ++place->family->users;
  }
}

void Reporter::OpenGap(const Event& event, int64_t from_wall_ns, std::string_view reason,
                       Reports& reports) {
  Standing& standing = standings_[event.name];
  if (standing.gap) return;
  v1::Gap& gap = *standing.gap.emplace().mutable_gap();
  gap.set_probe(event.name);
  *gap.mutable_from() = event::ToTimestamp(from_wall_ns);
  gap.set_reason(std::string(reason));
  reports.push_back(*standing.gap);
}

void Reporter::CloseGap(Standing& standing, int64_t wall_ns, Reports& reports) {
  if (!standing.gap) return;
  reports.push_back(*std::exchange(standing.gap, std::nullopt));
  *reports.back().mutable_gap()->mutable_to() = event::ToTimestamp(wall_ns);
}

void Reporter::TellProblem(const Event& event, std::string_view code, const std::string& problem,
                           Standing& standing, Reports& reports) {
  if (standing.problem && standing.problem->notice().message() == ToUtf8(problem)) return;
  standing.problem = MakeNotice(code, event.name, problem);
  reports.push_back(*standing.problem);
}

void Reporter::TellOfNewBuilds(const Event& event, Standing& standing, Reports& reports) {
  bool followed = false;
  uint64_t abandoned = 0;
  for (auto& [family, build] : standing.used) {
    followed |= build && build->lock() != family->current();
    build = family->current();
    abandoned += family->abandoned_builds();
  }
  const uint64_t before = std::exchange(standing.abandoned_builds, abandoned);
  if (!followed) return;
  reports.push_back(MakeNotice("resolved_again", event.name,
                               "the file was replaced or rewritten, and the probe has followed"));
  if (abandoned <= before) return;
  reports.push_back(MakeNotice(
      "old_build_dropped", event.name,
      fmt::format("over {} replaced builds are running, so the oldest is no longer traced",
                  probes::kMaxOldBuilds)));
}

void Reporter::Update(const Event& event, const absl::Status& failure, int64_t wall_ns,
                      Reports& reports) {
  Standing& standing = standings_[event.name];
  const probes::Probe* probe = event.probe.get();
  if (probe != nullptr && probe->removed) {
    CloseGap(standing, wall_ns, reports);
    const bool expired = probe->terms.expire_wall_ns.value_or(INT64_MAX) <= wall_ns;
    reports.push_back(MakeNotice("probe_removed", event.name,
                                 expired ? "the probe has expired" : "the probe was removed"));
    Use({}, standing);
    standings_.erase(event.name);
    return;
  }
  if (probe != nullptr && standing.family != probe->family) {
    if (standing.family != nullptr) {
      reports.push_back(MakeNotice("probe_replaced", event.name,
                                   "the probe is now " + Quoted(probe->family->spec())));
    }
    standing.family = probe->family;
  }
  const probes::Probes places = event.Places();
  Use(places, standing);
  for (const auto& place : places) {
    const probes::Family& family = *place->family;
    if (family.current() != nullptr && place->IndexIn(*family.current())) continue;
    if (!family.waiting()) standing.used[place->family].emplace();
    const int64_t from_ns = std::max(family.changed_wall_ns(), start_wall_ns_);
    OpenGap(event, from_ns, family.waiting() ? "not_resolved" : "file_changed", reports);
    if ((family.current() || family.problem_lasts()) && !place->Problem().empty()) {
      TellProblem(event, "stale", place->Problem(), standing, reports);
    }
    return;
  }
  if (!failure.ok()) {
    OpenGap(event, wall_ns, "not_armed", reports);
    return TellProblem(event, "not_armed", MessageOf(failure), standing, reports);
  }
  if (event.paused) return OpenGap(event, wall_ns, "over_budget", reports);
  CloseGap(standing, wall_ns, reports);
  standing.problem.reset();
  TellOfNewBuilds(event, standing, reports);
}

Reports Reporter::OpenMatters() const {
  Reports reports;
  for (const auto& [name, standing] : standings_) {
    if (standing.gap) reports.push_back(*standing.gap);
    if (standing.problem) reports.push_back(*standing.problem);
  }
  return reports;
}

}  // namespace tracerd::subscriptions
