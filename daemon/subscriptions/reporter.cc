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
  for (const auto& [name, standing] : standings_) {
    if (standing.family != nullptr) --standing.family->users;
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

void Reporter::CloseGap(Standing& standing, Reports& reports) {
  if (!standing.gap) return;
  reports.push_back(*std::exchange(standing.gap, std::nullopt));
  *reports.back().mutable_gap()->mutable_to() = event::ToTimestamp(WallNs());
}

void Reporter::TellProblem(const Event& event, const absl::Status& failure, Standing& standing,
                           Reports& reports) {
  std::string problem = MessageOf(failure);
  if (failure.ok() && (standing.family->current() || standing.family->problem_lasts())) {
    problem = ToUtf8(event.probe->Problem());
  }
  if (problem.empty() || (standing.problem && standing.problem->notice().message() == problem)) {
    return;
  }
  standing.problem = MakeNotice(failure.ok() ? "stale" : "not_armed", event.name, problem);
  reports.push_back(*standing.problem);
}

void Reporter::Update(const Event& event, const absl::Status& failure, Reports& reports) {
  Standing& standing = standings_[event.name];
  const probes::Probe* probe = event.probe.get();
  if (probe != nullptr && probe->removed) {
    CloseGap(standing, reports);
    reports.push_back(MakeNotice("probe_removed", event.name, "the probe was removed"));
    if (standing.family != nullptr) --standing.family->users;
    standings_.erase(event.name);
    return;
  }
  if (probe != nullptr && standing.family != probe->family) {
    if (standing.family != nullptr) {
      --standing.family->users;
      reports.push_back(MakeNotice("probe_replaced", event.name,
                                   "the probe is now " + Quoted(probe->family->spec())));
    }
    standing.family = probe->family;
    standing.build = probe->family->current();
    standing.abandoned_builds = probe->family->abandoned_builds();
    ++standing.family->users;
  }
  const std::shared_ptr<probes::Build> build = probe ? probe->family->current() : nullptr;
  if (probe != nullptr && (build == nullptr || !probe->IndexIn(*build))) {
    OpenGap(event, probe->family->changed_wall_ns(), "file_changed", reports);
    return TellProblem(event, absl::OkStatus(), standing, reports);
  }
  if (!failure.ok()) {
    OpenGap(event, WallNs(), "not_armed", reports);
    return TellProblem(event, failure, standing, reports);
  }
  CloseGap(standing, reports);
  standing.problem.reset();
  if (probe == nullptr || standing.build.lock() == build) return;
  standing.build = build;
  reports.push_back(MakeNotice("resolved_again", event.name,
                               "the file was replaced or rewritten, and the probe has followed"));
  const uint64_t abandoned = probe->family->abandoned_builds();
  if (std::exchange(standing.abandoned_builds, abandoned) == abandoned) return;
  reports.push_back(MakeNotice(
      "old_build_dropped", event.name,
      fmt::format("over {} replaced builds are running, so the oldest is no longer traced",
                  probes::kMaxOldBuilds)));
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
