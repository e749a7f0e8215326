#include "client/serve/scrape.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <vector>

#include "client/serve/metric_families.h"

namespace tracerd::serve {
namespace {

struct Reading {
  std::vector<client::Metric> metrics;
  std::optional<client::Health> health;
};

absl::Status Read(const client::Client& client, Reading& reading) {
  ASSIGN_OR_RETURN(reading.metrics, client.ReadMetrics());
  // Of two metrics whose series would have one name, the newer must not take the older one's place.
  std::ranges::stable_sort(reading.metrics, {}, [](const client::Metric& metric) {
    return metric.values ? metric.values->from : client::Time::max();
  });
  const absl::StatusOr<client::Health> health = client.GetHealth();
  if (health.ok()) reading.health = *health;
  // A viewer may be granted some metrics and nothing else.
  return absl::IsPermissionDenied(health.status()) ? absl::OkStatus() : health.status();
}

}  // namespace

Families Scrape(const Daemons& daemons, const Hosts& hosts, const std::function<bool()>& cancelled,
                std::chrono::milliseconds timeout) {
  std::vector<Reading> readings(hosts.size());
  const std::vector<absl::Status> results = daemons.AskEach(
      hosts, {cancelled, timeout / 2},
      [&](size_t i, const client::Client& client) { return Read(client, readings[i]); });
  Families families;
  for (size_t i = 0; i < hosts.size(); ++i) {
    if (!cancelled()) daemons.Note(hosts[i], results[i]);
    families.Add("tracerd_up", "1 if the daemon has answered.",
                 {.host = hosts[i], .value = results[i].ok() ? 1.0 : 0.0});
    if (!results[i].ok()) continue;
    if (readings[i].health) AddHealth(*readings[i].health, hosts[i], families);
    for (const client::Metric& metric : readings[i].metrics) AddMetric(metric, hosts[i], families);
  }
  return families;
}

}  // namespace tracerd::serve
