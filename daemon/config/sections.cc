#include "daemon/config/sections.h"

#include <cmath>

#include "absl/strings/ascii.h"
#include "daemon/recorders/spec.h"
#include "daemon/state/times.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/spec/filter.h"

namespace tracerd::config {
namespace {

std::string ReadPath(Table& table, const std::string& key, bool may_be_name) {
  const std::string path = table.Text(key).value_or("");
  if (!path.empty() && !path.starts_with('/') &&
      (!may_be_name || path.find('/') != std::string::npos)) {
    table.Fail(key, Quoted(path) + " is not an absolute path");
  }
  return path;
}

v1::Scope ReadScope(Table& table) {
  v1::Scope scope;
  scope.set_file(ReadPath(table, "file", true));
  scope.set_vmlinux(ReadPath(table, "vmlinux", false));
  scope.set_module(ReadPath(table, "module", true));
  scope.set_no_inlines(table.Flag("no_inlines").value_or(false));
  for (const std::string& folder : table.Texts("source_dirs")) scope.add_source_dirs(folder);
  if (!scope.file().empty() && !(scope.vmlinux() + scope.module()).empty()) {
    table.Fail("file", "cannot go with `vmlinux` or `module`, which are for the kernel");
  }
  return scope;
}

std::string ReadFilter(Table& table, const std::string& key) {
  const std::string text(Trim(table.Text(key).value_or("")));
  if (!text.empty()) table.Check(key, spec::ParseFilter(text).status());
  return text;
}

v1::Target ReadTarget(Table& table) {
  v1::Target target;
  target.set_wait(true);
  for (const std::string& unit : table.Texts("units")) target.add_units(unit);
  for (const std::string& name : table.Texts("containers")) target.add_containers(name);
  for (const std::string& pod : table.Texts("pods")) target.add_pods(pod);
  for (const std::string& path : table.Texts("cgroups")) target.add_cgroups(path);
  for (const std::string& user : table.Texts("users")) target.add_users(user);
  if (const std::string list = Join(table.Texts("cpus"), ","); !list.empty()) {
    const auto cpus = ParseCpuList(list);
    table.Check("cpus", cpus.status());
    if (cpus.ok()) target.mutable_cpus()->Add(cpus->begin(), cpus->end());
  }
  return target;
}

void ReadTrigger(Table& table, v1::Trigger& trigger) {
  trigger.set_condition(ReadFilter(table, "when"));
  trigger.set_event(table.Text("event").value_or(""));
  if (const auto ns = table.DurationNs("after")) *trigger.mutable_after() = state::ToDuration(*ns);
  if (const auto ns = table.DurationNs("cooldown")) {
    *trigger.mutable_cooldown() = state::ToDuration(*ns);
  }
}

}  // namespace

v1::SubscribeRequest ReadSubscription(Table& table) {
  v1::SubscribeRequest request;
  table.Require("events");
  for (const std::string& word : table.Texts("events")) {
    // Only a word with a space or a '=' is sure to be a spec, and no event's name.
    if (word.find_first_of(" =") != std::string::npos) {
      table.Check("events", spec::ParseProbe(word).status());
    }
    request.add_events_or_specs(word);
  }
  *request.mutable_scope() = ReadScope(table);
  *request.mutable_target() = ReadTarget(table);
  request.set_filter(ReadFilter(table, "filter"));
  for (const std::string& name : table.Texts("with")) {
    v1::Detail detail{};
    if (v1::Detail_Parse("DETAIL_" + absl::AsciiStrToUpper(name), &detail) && detail != 0) {
      request.add_details(detail);
    } else {
      table.Fail(
          "with",
          Quoted(name) + " is not one of ppid, uid, exe, cmdline, ancestors, unit, container, pod");
    }
  }
  if (const std::optional<double> share = table.Share("budget")) {
    v1::Budget& budget = *request.mutable_budget();
    std::isinf(*share) ? budget.set_unlimited(true) : budget.set_cpu_share(*share);
  }
  return request;
}

std::vector<probes::Declaration> ReadProbes(Table& table) {
  table.Require("spec");
  const v1::Scope scope = ReadScope(table);
  std::vector<probes::Declaration> declarations;
  for (const std::string& text : table.Texts("spec")) {
    table.Check("spec", spec::ParseProbe(text).status());
    declarations.push_back({text, scope, table.Origin("spec")});
  }
  return declarations;
}

recorders::Declaration ReadRecorder(Table& table) {
  v1::RecorderSpec spec;
  table.Require("name");
  spec.set_name(table.Text("name").value_or(""));
  *spec.mutable_subscription() = ReadSubscription(table);
  if (const auto ns = table.DurationNs("keep")) *spec.mutable_keep() = state::ToDuration(*ns);
  spec.set_keep_bytes(table.Size("keep_size").value_or(0));
  spec.set_quota_bytes(table.Size("quota").value_or(0));
  spec.set_continuous(table.Flag("continuous").value_or(false));
  spec.set_rotate_bytes(table.Size("rotate").value_or(0));
  table.Tables("trigger", [&](Table& trigger) { ReadTrigger(trigger, *spec.add_triggers()); });
  table.Check("", recorders::Normalize(spec));
  return {std::move(spec), table.Origin()};
}

}  // namespace tracerd::config
