#include "client/tracectl/output/daemon_report.h"

#include "client/tracectl/output/probe_report.h"
#include "client/tracectl/output/recorder_report.h"

namespace tracerd::tracectl {

std::string_view StateOf(const client::StreamInfo& stream) {
  if (stream.detached) return "detached";
  return stream.throttled.empty() ? "armed" : "throttled";
}

JsonObject StatusRecord(const client::DaemonStatus& status) {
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
      .Add("activities", status.activities);
}

JsonObject StreamRecord(const client::StreamInfo& stream) {
  return JsonObject("stream")
      .Add("id", stream.id)
      .AddIfSet("owner", stream.owner)
      .Add("user", stream.user)
      .Add("client_pid", stream.client_pid)
      .Add("since", stream.start_time)
      .Add("events", stream.events)
      .Add("target", TargetJson(stream.target))
      .AddIfSet("filter", stream.filter)
      .Add("filter_in_kernel", stream.filter_in_kernel)
      .Add("delivered", stream.totals.delivered)
      .Add("filtered", stream.totals.filtered)
      .Add("undecided", stream.totals.undecided)
      .Add("lost", stream.totals.lost)
      .Add("queued_bytes", stream.queued_bytes)
      .Add("hits_per_second", stream.load.hits_per_second)
      .Add("cpu_share", stream.load.cpu_share)
      .AddIfSet("budget", stream.budget.cpu_share)
      .Add("state", StateOf(stream))
      .AddIfSet("throttled", stream.throttled)
      .AddIfSet("recorder", stream.recorder)
      .AddIfSet("metric", stream.metric);
}

JsonObject EventRecord(const client::EventInfo& event) {
  return JsonObject("event_info")
      .Add("name", event.name)
      .Add("kind", Name(event.kind))
      .Add("fields", Map(event.fields, FieldJson))
      .AddIfSet("not_supported", event.not_supported)
      .AddIfSet("description", event.description);
}

}  // namespace tracerd::tracectl
