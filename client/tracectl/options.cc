#include "client/tracectl/options.h"

#include <unistd.h>

#include "client/tracectl/option_values.h"
#include "client/tracectl/output/output.h"
#include "client/tracectl/paths.h"
#include "client/tracectl/request.h"
#include "client/tracectl/sampling_options.h"

namespace tracerd::tracectl {
namespace {

std::vector<Option> TargetOptions(client::Target& target, bool& whole_machine) {
  const auto add_cpus = [&target](const std::string& list) -> absl::Status {
    ASSIGN_OR_RETURN(const std::vector<uint32_t> cpus, ParseCpuList(list));
    target.cpus.insert(target.cpus.end(), cpus.begin(), cpus.end());
    return absl::OkStatus();
  };
  return {
      ListOption("-p,--pid", "PID", "This process, with its threads and descendants", target.pids,
                 ParsePid),
      ListOption("-t,--tid", "TID", "This thread", target.tids, ParsePid),
      ListOption("-u,--user", "USER", "Only this user's processes", target.users, Verbatim),
      {"-C,--cpu", "CPUS", "Only these CPUs, such as 0,2-5", add_cpus, true},
      // The name of a cgroup may hold a comma.
      {"--cgroup", "PATH", "This cgroup and those below it; may be a glob", Append(target.cgroups),
       true},
      ListOption("--unit", "NAME", "This systemd unit; may be a glob", target.units, Verbatim),
      ListOption("--container", "ID", "This container: its id, its name, or a glob over names",
                 target.containers, Verbatim),
      ListOption("--pod", "NAMESPACE/GLOB", "These Kubernetes pods", target.pods, Verbatim),
      Flag("--wait", "Accept a cgroup, unit, container or pod that does not exist yet",
           target.wait),
      Flag("-a,--all", "The whole machine (the default)", whole_machine),
      Flag("--no-children", "Leave out the descendants of -p or COMMAND", target.no_children),
  };
}

Option FilterOption(std::string& filter) {
  return {"--filter", "EXPR", "Only events for which EXPR holds", Store(filter, Verbatim)};
}

Option CountOption(uint64_t& count) {
  return {"--count", "N", "End after N events", Store(count, ParseCount)};
}

std::vector<Option> StackOptions(client::Subscription& wanted) {
  const auto whole = [&wanted](const std::string& /*value*/) {
    wanted.stack = client::StackMode::kWhole;
    return absl::OkStatus();
  };
  const auto size = [&wanted, whole](const std::string& text) -> absl::Status {
    ASSIGN_OR_RETURN(const uint64_t bytes, ParsePositiveSize(text));
    wanted.stack_bytes = std::min<uint64_t>(bytes, UINT32_MAX);
    return whole(text);
  };
  return {{"--stack", "", "Add each event's call stack", whole},
          {"--stack-size", "SIZE", "The same, unwinding this much of a user stack (16KiB)", size}};
}

}  // namespace

std::vector<Option> FileOptions(client::Scope& scope, const client::Target* target) {
  const auto locate = [&scope, target](const Invocation& invocation) {
    const bool in_cgroup = target != nullptr && NamesCgroups(*target);
    return Locate(scope, !invocation.hosts.empty(), in_cgroup);
  };
  return {{"-x,--exec", "FILE", "A program or library: a path, or a name such as libc",
           Store(scope.file, Verbatim), false, locate},
          {"-k,--vmlinux", "VMLINUX", "The kernel's debug file; by default found by build id",
           Store(scope.vmlinux, Verbatim)},
          {"-m,--module", "MODULE", "A kernel module: its name or its file",
           Store(scope.module, Verbatim)},
          {"-s,--source", "DIR", "Where to look for source files that have moved",
           Append(scope.source_dirs), true}};
}

std::vector<Option> ScopeOptions(client::Scope& scope) {
  return FileOptions(scope) +
         std::vector{ListOption("-p,--pid", "PID", "Look in this process's program and libraries",
                                scope.pids, ParsePid)};
}

Option NoInlinesOption(client::Scope& scope) {
  return Flag("--no-inlines", "Leave out the inlined copies of a function", scope.no_inlines);
}

std::vector<Option> StreamOptions(StreamSettings& settings) {
  client::Subscription& wanted = settings.subscription;
  return TargetOptions(wanted.target, settings.whole_machine) + SamplingOptions(wanted.sampling) +
         StackOptions(wanted) +
         std::vector<Option>{
             FilterOption(wanted.filter),
             ListOption("--with", "DETAILS",
                        "Add any of ppid,uid,exe,cmdline,ancestors,unit,container,pod",
                        wanted.details, ParseDetail),
             CountOption(wanted.count),
             {"--duration", "TIME", "End after this long, such as 5s",
              Store(wanted.duration, ParseDuration)},
             {"--budget", "100%|off", "The share of one CPU that the hits may cost (10%)",
              Store(wanted.budget, ParseBudget)},
             {"--queue-size", "SIZE", "What the daemon may hold for a slow reader (32MiB)",
              Store(wanted.queue_bytes, ParseSize)},
         };
}

std::vector<Option> TraceOptions(StreamSettings& settings) {
  client::Scope& scope = settings.subscription.scope;
  return FileOptions(scope, &settings.subscription.target) + std::vector{NoInlinesOption(scope)} +
         StreamOptions(settings);
}

std::vector<Option> Without(std::vector<Option> options, const std::vector<std::string>& names) {
  std::erase_if(options, [&](const Option& option) {
    return std::ranges::count(names, std::string(Split(option.names, ',').back())) != 0;
  });
  return options;
}

std::vector<std::string> OptionsOfSingleEvents() {
  return {"--with", "--stack", "--frequency", "--period", "--regs"};
}

std::vector<Option> PlaybackOptions(client::Playback& playback) {
  return {{"-i,--input", "FILE", "A recording, or - for standard input; several are read in turn",
           Append(playback.files), true},
          ListOption("-p,--pid", "PID", "Only this process", playback.pids, ParsePid),
          ListOption("-t,--tid", "TID", "Only this thread", playback.tids, ParsePid),
          FilterOption(playback.filter),
          {"--from", "WHEN", "Only events from then on", Store(playback.from, ParseMoment)},
          {"--to", "WHEN", "Only events up to then", Store(playback.to, ParseMoment)},
          CountOption(playback.count)};
}

Option Int64Option(bool& quote_int64) {
  return {"--int64", "number|string", "The JSON form of 64-bit integers",
          Store(quote_int64, ParseInt64Form)};
}

Option OutputOption(StreamSettings& settings) {
  return {"--output", "FILE", "Write to FILE instead of standard output",
          Store(settings.output_path, Verbatim)};
}

std::vector<Option> PrintOptions(StreamSettings& settings) {
  return {OutputOption(settings), Int64Option(settings.quote_int64)};
}

Option RecordingOutputOption(std::string& path) {
  return {"--output", "FILE", "Write the recording to FILE, or with - to standard output",
          Store(path, Verbatim)};
}

absl::Status CheckRecordingOutput(const std::string& path, const Invocation& invocation) {
  if (Output::IsStandard(path) && invocation.hosts.size() > 1) {
    return InvalidArgument("USAGE",
                           "each host has a recording of its own, so they cannot go to standard "
                           "output\n  name a file with --output");
  }
  const bool json = invocation.json;
  if (!Output::IsStandard(path) || (!json && isatty(STDOUT_FILENO) == 0)) return absl::OkStatus();
  return InvalidArgument("USAGE", std::string("a recording is binary, so it cannot go to ") +
                                      (json ? "standard output beside JSON" : "a terminal") +
                                      "\n  name a file with --output");
}

}  // namespace tracerd::tracectl
