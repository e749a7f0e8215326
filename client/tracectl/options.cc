#include "client/tracectl/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "client/tracectl/paths.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::tracectl {
namespace {

using client::Detail;

// A setter that stores what `parse` makes of the value.
template <typename T, typename Parse>
auto Store(T& place, Parse parse) {
  return [&place, parse](const std::string& value) -> absl::Status {
    ASSIGN_OR_RETURN(place, parse(value));
    return absl::OkStatus();
  };
}

// An option that repeats, and whose value is a list with commas.
template <typename T, typename Parse>
Option ListOption(std::string names, std::string value_name, std::string help,
                  std::vector<T>& items, Parse parse) {
  const auto set = [&items, parse](const std::string& list) -> absl::Status {
    const std::vector<std::string_view> parts = Split(list, ',');
    if (parts.empty()) return EmptyValue();
    for (const std::string_view part : parts) {
      ASSIGN_OR_RETURN(const T item, parse(Trim(part)));
      if (std::ranges::count(items, item) == 0) items.push_back(item);
    }
    return absl::OkStatus();
  };
  return {std::move(names), std::move(value_name), std::move(help), set, true};
}

absl::StatusOr<std::string> Verbatim(std::string_view text) { return std::string(text); }

absl::StatusOr<uint32_t> ParsePid(std::string_view text) {
  return ParsePositive(text, "a process or thread id", INT32_MAX);
}

absl::StatusOr<uint64_t> ParseCount(std::string_view text) {
  return ParsePositive(text, "a number of events");
}

absl::StatusOr<std::chrono::nanoseconds> ParseDuration(std::string_view text) {
  ASSIGN_OR_RETURN(const uint64_t ns, ParseDurationNs(text));
  if (ns == 0) return InvalidArgument("BAD_DURATION", "it must be above zero, such as 5s");
  return std::chrono::nanoseconds(ns);
}

absl::StatusOr<Detail> ParseDetail(std::string_view text) {
  std::vector<std::string> names;
  for (const Detail detail :
       {Detail::kPpid, Detail::kUid, Detail::kExe, Detail::kCmdline, Detail::kAncestors}) {
    if (Name(detail) == text) return detail;
    names.emplace_back(Name(detail));
  }
  return InvalidArgument("USAGE", Quoted(text) + " is not one of " + Join(names, ", "));
}

absl::StatusOr<bool> ParseInt64Form(std::string_view text) {
  if (text == "string" || text == "number") return text == "string";
  return InvalidArgument("USAGE", Quoted(text) + " is neither number nor string");
}

std::vector<Option> TargetOptions(client::Target& target, bool& whole_machine) {
  const auto add_cpus = [&target](const std::string& list) -> absl::Status {
    ASSIGN_OR_RETURN(const std::vector<uint32_t> cpus, ParseCpuList(list));
    target.cpus.insert(target.cpus.end(), cpus.begin(), cpus.end());
    return absl::OkStatus();
  };
  // The name of a cgroup may hold a comma.
  const auto add_cgroup = [&target](const std::string& path) {
    target.cgroups.push_back(path);
    return absl::OkStatus();
  };
  return {
      ListOption("-p,--pid", "PID", "This process, with its threads and descendants", target.pids,
                 ParsePid),
      ListOption("-t,--tid", "TID", "This thread", target.tids, ParsePid),
      ListOption("-u,--user", "USER", "Only this user's processes", target.users, Verbatim),
      {"-C,--cpu", "CPUS", "Only these CPUs, such as 0,2-5", add_cpus, true},
      {"--cgroup", "PATH", "This cgroup and those below it", add_cgroup, true},
      ListOption("--unit", "NAME", "This systemd unit", target.units, Verbatim),
      Flag("-a,--all", "The whole machine (the default)", whole_machine),
      Flag("--no-children", "Leave out the descendants of -p or COMMAND", target.no_children),
  };
}

}  // namespace

absl::StatusOr<uint64_t> ParsePositive(std::string_view text, std::string_view what,
                                       uint64_t most) {
  const auto number = ParseInteger<uint64_t>(Trim(text));
  if (number && *number > 0 && *number <= most) return *number;
  return InvalidArgument("USAGE", fmt::format("{} is not {}: give a whole number from 1 to {}",
                                              Quoted(text), what, most));
}

std::vector<Option> FileOptions(client::Scope& scope) {
  const auto add_source = [&scope](const std::string& folder) -> absl::Status {
    ASSIGN_OR_RETURN(scope.source_dirs.emplace_back(), AbsolutePath(folder));
    return absl::OkStatus();
  };
  return {
      {"-x,--exec", "FILE", "A program or library: a path, or a name such as libc",
       Store(scope.file, ResolveFile)},
      {"-k,--vmlinux", "VMLINUX", "The kernel's debug file; by default found by build id",
       Store(scope.vmlinux, AbsolutePath)},
      {"-m,--module", "MODULE", "A kernel module: its name or its file",
       Store(scope.module, ResolveModule)},
      {"-s,--source", "DIR", "Where to look for source files that have moved", add_source, true}};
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
  return TargetOptions(wanted.target, settings.whole_machine) +
         std::vector<Option>{
             {"--filter", "EXPR", "Only events for which EXPR holds",
              Store(wanted.filter, Verbatim)},
             ListOption("--with", "LIST", "Add any of ppid,uid,exe,cmdline,ancestors",
                        wanted.details, ParseDetail),
             {"--count", "N", "End after N events", Store(wanted.count, ParseCount)},
             {"--duration", "TIME", "End after this long, such as 5s",
              Store(wanted.duration, ParseDuration)},
             {"--queue-size", "SIZE", "What the daemon may hold for a slow reader (32MiB)",
              Store(wanted.queue_bytes, ParseSize)},
             {"--output", "FILE", "Write to FILE instead of standard output",
              Store(settings.output_path, Verbatim)},
             {"--int64", "number|string", "The JSON form of 64-bit integers",
              Store(settings.quote_int64, ParseInt64Form)},
         };
}

}  // namespace tracerd::tracectl
