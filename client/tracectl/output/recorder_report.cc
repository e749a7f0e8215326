#include "client/tracectl/output/recorder_report.h"

#include <fmt/format.h>

#include "client/tracectl/output/escape.h"
#include "client/tracectl/output/table.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::tracectl {
namespace {

std::string DescribeTrigger(const client::Trigger& trigger) {
  std::string text = "trigger on " + (trigger.event.empty() ? "any event" : trigger.event);
  if (!trigger.condition.empty()) text += " with " + trigger.condition;
  if (trigger.after) text += ", saved after " + FormatSpan(*trigger.after);
  if (trigger.cooldown) text += ", cool-down " + FormatSpan(*trigger.cooldown);
  return text;
}

JsonObject TriggerJson(const client::Trigger& trigger) {
  return JsonObject()
      .AddIfSet("condition", trigger.condition)
      .AddIfSet("event", trigger.event)
      .AddIfSet("after_ns", trigger.after)
      .AddIfSet("cooldown_ns", trigger.cooldown);
}

JsonObject FiringJson(const std::optional<client::Firing>& firing) {
  if (!firing) return {};
  return JsonObject()
      .Add("condition", firing->condition)
      .Add("probe", firing->probe)
      .Add("time", firing->time)
      .Add("mono_ns", firing->mono_ns)
      .Add("pid", firing->pid)
      .Add("tid", firing->tid);
}

}  // namespace

std::string DescribeTarget(const client::Target& target) {
  std::vector<std::string> parts;
  const auto add = [&](std::string_view option, const auto& values) {
    if (!values.empty()) parts.push_back(fmt::format("{} {}", option, fmt::join(values, ",")));
  };
  add("-p", target.pids);
  add("-t", target.tids);
  add("-u", target.users);
  add("-C", target.cpus);
  add("--cgroup", target.cgroups);
  add("--unit", target.units);
  add("--container", target.containers);
  add("--pod", target.pods);
  if (target.no_children) parts.emplace_back("--no-children");
  if (target.wait) parts.emplace_back("--wait");
  return parts.empty() ? "-a" : Join(parts, " ");
}

std::string DescribeRecorder(const client::Recorder& recorder) {
  const client::RecorderSpec& spec = recorder.spec;
  const client::Subscription& wanted = spec.subscription;
  std::vector<std::string> lines;
  for (const std::string& word : wanted.events) lines.push_back("records " + word);
  for (const std::string& word : wanted.events_or_specs) lines.push_back("records " + word);
  if (!wanted.scope.file.empty()) lines.push_back("in " + wanted.scope.file);
  lines.push_back("target " + DescribeTarget(wanted.target));
  if (!wanted.filter.empty()) lines.push_back("filter " + wanted.filter);
  lines.push_back(fmt::format("keeps {}up to {} in memory, and {} of snapshots",
                              spec.keep ? FormatSpan(*spec.keep) + ", " : "",
                              FormatSize(spec.keep_bytes), FormatSize(spec.quota_bytes)));
  for (const client::Trigger& trigger : spec.triggers) lines.push_back(DescribeTrigger(trigger));
  if (spec.continuous) lines.push_back("writes segments of " + FormatSize(spec.rotate_bytes));
  if (recorder.lost_on_disk != 0) {
    lines.push_back("its segments lack " + Count(recorder.lost_on_disk, "event"));
  }
  std::string text;
  for (const std::string& line : lines) text += "  " + Printable(line) + "\n";
  if (!recorder.state_reason.empty())
    text += "  note: " + PrintableLines(recorder.state_reason) + "\n";
  return text;
}

JsonObject TargetJson(const client::Target& target) {
  return JsonObject()
      .AddIfSet("pids", target.pids)
      .AddIfSet("tids", target.tids)
      .AddIfSet("users", target.users)
      .AddIfSet("cpus", target.cpus)
      .AddIfSet("cgroups", target.cgroups)
      .AddIfSet("units", target.units)
      .AddIfSet("containers", target.containers)
      .AddIfSet("pods", target.pods)
      .AddIfSet("no_children", target.no_children)
      .AddIfSet("wait", target.wait);
}

JsonObject RecordingJson(const client::RecordingInfo& recording) {
  JsonObject object;
  object.Add("host", recording.host)
      .Add("kernel", recording.kernel_release)
      .Add("version", recording.writer_version)
      .Add("start", recording.start_time);
  if (recording.recorder.empty()) return object;
  return object.Add("recorder", recording.recorder)
      .Add("kind", Name(recording.kind))
      .AddIfSet("event_count", recording.event_count)
      .AddIfSet("firing", FiringJson(recording.firing));
}

JsonObject RecorderRecord(const client::Recorder& recorder) {
  const client::RecorderSpec& spec = recorder.spec;
  return JsonObject("recorder")
      .Add("name", spec.name)
      .Add("state", Name(recorder.state))
      .AddIfSet("state_reason", recorder.state_reason)
      .Add("lifetime", Name(recorder.lifetime))
      .AddIfSet("creator", recorder.creator)
      .AddIfSet("owner", recorder.owner)
      .AddIfSet("declared_in", recorder.declared_in)
      .Add("events", recorder.events)
      .AddIfSet("specs", spec.subscription.events_or_specs)
      .AddIfSet("file", spec.subscription.scope.file)
      .Add("target", TargetJson(spec.subscription.target))
      .AddIfSet("filter", spec.subscription.filter)
      .AddIfSet("keep_ns", spec.keep)
      .Add("keep_bytes", spec.keep_bytes)
      .Add("triggers", Map(spec.triggers, TriggerJson))
      .Add("quota_bytes", spec.quota_bytes)
      .Add("continuous", spec.continuous)
      .AddIfSet("rotate_bytes", spec.rotate_bytes)
      .Add("kept_events", recorder.kept_events)
      .Add("kept_bytes", recorder.kept_bytes)
      .AddIfSet("oldest", recorder.oldest_time)
      .Add("delivered", recorder.totals.delivered)
      .Add("filtered", recorder.totals.filtered)
      .Add("undecided", recorder.totals.undecided)
      .Add("lost", recorder.totals.lost)
      .Add("lost_on_disk", recorder.lost_on_disk);
}

JsonObject SnapshotRecord(const client::Snapshot& snapshot) {
  return JsonObject("snapshot")
      .Add("id", snapshot.id)
      .Add("recorder", snapshot.recorder)
      .Add("kind", Name(snapshot.kind))
      .Add("created", snapshot.create_time)
      .Add("size_bytes", snapshot.size_bytes)
      .Add("path", snapshot.path)
      .AddIfSet("event_count", snapshot.event_count)
      .AddIfSet("firing", FiringJson(snapshot.firing));
}

}  // namespace tracerd::tracectl
