// tracectl status

#include <fmt/format.h>

#include "client/tracectl/output/json.h"
#include "client/tracectl/output/table.h"
#include "client/tracectl/report.h"
#include "client/tracectl/verbs/verbs.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
It fails if no daemon answers within 10 seconds, so it also serves as a health check.

Examples:
  tracectl status
  tracectl status -o json
)help";

std::string AsText(const client::DaemonStatus& status) {
  std::vector<Row> rows = {
      {"tracerd", fmt::format("{}, pid {}, since {}", status.version, status.pid,
                              FormatSecond(status.start_time))},
      {"machine", status.machine},
      {"kernel", status.kernel_release},
      {"you are", status.identity + " (" +
                      (status.roles.empty() ? "no role" : Join(status.roles, ", ")) + ")"},
      {"tracefs group", status.tracefs_group},
      {"rings",
       Count(status.online_cpus.size(), "CPU") + ", " + FormatSize(status.ring_bytes) + " each"},
      {"drain threads", std::to_string(status.drain_threads)},
      {"probes", std::to_string(status.probe_count)},
      {"streams", std::to_string(status.stream_count)}};
  if (!status.listen_address.empty()) rows.push_back({"listens on", status.listen_address});
  for (const std::string& activity : status.activities) rows.push_back({"busy", activity});
  const auto feature_row = [](const client::Feature& feature) {
    return Row{feature.name, feature.available ? "yes" : "no", feature.detail};
  };
  return FormatTable(rows) + "features\n" + FormatTable(Map(status.features, feature_row), "  ");
}

std::string AsJson(const client::DaemonStatus& status) {
  JsonObject features, details;
  for (const client::Feature& feature : status.features) {
    features.Add(feature.name, feature.available);
    details.AddIfSet(feature.name, feature.detail);
  }
  return JsonObject("status")
      .Add("version", status.version)
      .Add("pid", status.pid)
      .Add("since", status.start_time)
      .Add("machine", status.machine)
      .AddIfSet("listen_address", status.listen_address)
      .Add("identity", status.identity)
      .Add("roles", status.roles)
      .Add("kernel_release", status.kernel_release)
      .Add("tracefs_group", status.tracefs_group)
      .Add("online_cpus", status.online_cpus)
      .Add("ring_bytes", status.ring_bytes)
      .Add("drain_threads", status.drain_threads)
      .Add("probes", status.probe_count)
      .Add("streams", status.stream_count)
      .Add("features", features)
      .Add("feature_details", details)
      .Add("activities", status.activities)
      .Line();
}

absl::StatusOr<int> Run(const Invocation& invocation) {
  const auto call = [](const client::Client& client) { return client.GetStatus(); };
  return Report(invocation, Needs::kRunningDaemon, call, AsText, AsJson);
}

}  // namespace

Verb StatusVerb() {
  return {.name = "status",
          .summary = "Show the daemon's state, and what this kernel can do",
          .notes = kNotes,
          .run = Run};
}

}  // namespace tracerd::tracectl
