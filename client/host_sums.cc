#include "client/host_sums.h"

#include <algorithm>
#include <utility>

namespace tracerd::client::internal {
namespace {

int64_t Ns(Time time) { return time.time_since_epoch().count(); }

}  // namespace

HostSums::HostSums(const Aggregation& aggregation, const std::vector<std::string>& hosts,
                   size_t host_count)
    : is_cumulative_(aggregation.cumulative),
      keeps_sketches_(aggregation.sketches),
      lacks_hosts_(hosts.size() < host_count) {
  for (const std::string& host : hosts) lanes_[host];
}

absl::Status HostSums::Add(Message message) {
  if (auto* result = std::get_if<Aggregate>(&message)) return AddResult(std::move(*result));
  if (const auto* summary = std::get_if<Summary>(&message)) RETURN_IF_ERROR(Release(summary));
  Note(message);
  ready_.push_back(std::move(message));
  return absl::OkStatus();
}

std::optional<Message> HostSums::Pop() {
  if (ready_.empty()) return std::nullopt;
  Message message = std::move(ready_.front());
  ready_.pop_front();
  return message;
}

void HostSums::Note(const Message& message) {
  // A later cumulative result makes up for those that the network has lost.
  if (const auto* lost = std::get_if<Lost>(&message);
      lost != nullptr && lost->stage == LossStage::kNetwork && !is_cumulative_) {
    lanes_[lost->host].lost += lost->count;
  }
  const auto* gap = std::get_if<Gap>(&message);
  if (gap == nullptr || (gap->reason != "daemon_restarted" && gap->reason != "stream_expired")) {
    return;
  }
  Lane& lane = lanes_[gap->host];
  lane.was_away = true;
  lane.away.Open("", Ns(gap->from));
  if (gap->to) lane.away.Close("", Ns(*gap->to));
}

absl::Status HostSums::AddResult(Aggregate result) {
  Lane& lane = lanes_[result.hosts.at(0)];
  lane.has_ended = result.last;
  // The last result of a daemon that has stopped goes with the first of the next.
  if (!is_cumulative_ && !lane.results.empty() && lane.results.back().last) {
    ASSIGN_OR_RETURN(lane.results.back(), Sum({lane.results.back(), std::move(result)}));
  } else {
    lane.results.push_back(std::move(result));
  }
  while (IsDue()) RETURN_IF_ERROR(Release(nullptr));
  return absl::OkStatus();
}

// Last results alone wait for the summary.
bool HostSums::IsDue() const {
  ptrdiff_t most = 0;
  bool has_all = true;
  for (const auto& [host, lane] : lanes_) {
    most = std::max(most, std::ranges::count(lane.results, false, &Aggregate::last));
    has_all &= lane.has_ended || !lane.results.empty();
  }
  return most >= (has_all ? 1 : 2);
}

absl::Status HostSums::TakeFrom(Lane& lane, bool all, std::vector<Aggregate>& parts) const {
  for (bool more = true; more && !lane.results.empty(); lane.results.pop_front()) {
    Aggregate& result = lane.results.front();
    more = all || result.last;
    if (!is_cumulative_) {
      parts.push_back(std::move(result));
      continue;
    }
    if (lane.latest && lane.latest->from != result.from) {
      ASSIGN_OR_RETURN(lane.earlier,
                       lane.earlier ? Sum({*lane.earlier, *lane.latest}) : Sum({*lane.latest}));
    }
    lane.latest = std::move(result);
  }
  if (lane.earlier) parts.push_back(*lane.earlier);
  if (lane.latest) parts.push_back(*lane.latest);
  return absl::OkStatus();
}

void HostSums::AddLacks(Lane& lane, Aggregate& sum) const {
  const uint64_t away_ns = lane.away.TotalNs(Ns(sum.to));
  sum.uncovered += std::chrono::nanoseconds(away_ns - lane.told_away_ns);
  sum.lost += lane.lost;
  if (lane.lost != 0 || lane.was_away) sum.complete = false;
  if (is_cumulative_) return;
  lane.told_away_ns = away_ns;
  lane.lost = 0;
  lane.was_away = lane.away.is_open();
}

absl::Status HostSums::Release(const Summary* summary) {
  std::vector<Aggregate> parts;
  bool has_all = !lacks_hosts_ && (summary == nullptr || summary->failure.ok());
  for (auto& [host, lane] : lanes_) {
    has_all &= lane.has_ended || (summary == nullptr && !lane.results.empty());
    RETURN_IF_ERROR(TakeFrom(lane, summary != nullptr, parts));
  }
  if (parts.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(Aggregate sum, Sum(parts));
  sum.last = summary != nullptr;
  sum.complete &= has_all;
  for (auto& [host, lane] : lanes_) AddLacks(lane, sum);
  for (Series& series : sum.series) {
    for (Statistics& one : series.statistics) {
      if (!keeps_sketches_) one.sketch = {};
    }
  }
  ready_.emplace_back(std::move(sum));
  return absl::OkStatus();
}

}  // namespace tracerd::client::internal
