// tracectl status

#include <fmt/format.h>

#include "client/tracectl/output/daemon_report.h"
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

absl::StatusOr<int> Run(const Invocation& invocation) {
  const auto call = [](const client::Client& client) { return client.GetStatus(); };
  const auto as_json = [](const auto& status) { return StatusRecord(status).Line(); };
  return Report(invocation, Needs::kRunningDaemon, call, AsText, as_json);
}

}  // namespace

Verb StatusVerb() {
  return {.name = "status",
          .summary = "Show the daemon's state, and what this kernel can do",
          .notes = kNotes,
          .run = Run};
}

}  // namespace tracerd::tracectl
