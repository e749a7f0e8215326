// tracectl add-recorder

#include <fmt/format.h>

#include "client/tracectl/option_values.h"
#include "client/tracectl/output/recorder_report.h"
#include "client/tracectl/report.h"
#include "client/tracectl/request.h"
#include "client/tracectl/verbs/verbs.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

constexpr char kNotes[] = R"help(
A recorder takes all that 'tracectl trace' takes, and lasts across restarts until it is removed.
Give --keep twice for both a time and a size. With a time alone, it keeps at most 32MiB.
A trigger saves what came before and after the event that fired it, as a snapshot.

Examples:
  tracectl add-recorder execs --keep 10m sched:sched_process_exec --with cmdline
  tracectl add-recorder web --unit web -x /bin/web 'get%return $duration' --trigger '$duration > 1s'
  tracectl add-recorder io --continuous --quota 2GiB --rotate 100MiB 'block:block_rq_*'
)help";

struct Settings {
  StreamSettings stream;
  client::RecorderSpec spec;
  std::vector<std::string> conditions;
  client::Trigger shared;  // all but the condition
  bool replace = false;
};

// "10m" is minutes, and "10M" is a size.
absl::Status SetKeep(const std::string& text, client::RecorderSpec& spec) {
  const bool is_size = ParseSize(text).ok();
  const bool is_time = ParseDurationNs(text).ok() && !(is_size && Trim(text).ends_with('M'));
  const bool has_unit = text.find_first_not_of("0123456789. ") != std::string::npos;
  if (!has_unit || (!is_time && !is_size)) {
    return InvalidArgument(
        "USAGE", Quoted(text) + " is neither a time such as 10m nor a size such as 64MiB");
  }
  if (is_time ? spec.keep.has_value() : spec.keep_bytes != 0) {
    return InvalidArgument("USAGE", "it takes at most one time and one size");
  }
  return is_time ? Store(spec.keep, ParseDuration)(text)
                 : Store(spec.keep_bytes, ParsePositiveSize)(text);
}

std::vector<Option> OwnOptions(Settings& settings) {
  client::RecorderSpec& spec = settings.spec;
  return {{"--keep", "TIME|SIZE", "How much history to keep in memory, such as 10m or 64MiB",
           [&spec](const std::string& text) { return SetKeep(text, spec); }, true},
          {"--trigger", "EXPR", "Save a snapshot when EXPR holds for an event",
           Append(settings.conditions), true},
          {"--trigger-event", "EVENT", "Only these events fire a trigger; alone, each of them does",
           Store(settings.shared.event, Verbatim)},
          {"--after", "TIME", "How long to record on after a trigger (2s)",
           Store(settings.shared.after, ParseDurationOrZero)},
          {"--cooldown", "TIME", "How long before a trigger can fire again (1m)",
           Store(settings.shared.cooldown, ParseDurationOrZero)},
          {"--quota", "SIZE", "Disk space for its snapshots, and again for its segments (1GiB)",
           Store(spec.quota_bytes, ParsePositiveSize)},
          Flag("--continuous", "Also write every event to disk, in segments", spec.continuous),
          {"--rotate", "SIZE", "The size of a segment (an eighth of the quota)",
           Store(spec.rotate_bytes, ParsePositiveSize)},
          Flag("--replace", "Replace a different recorder of that name", settings.replace)};
}

absl::StatusOr<client::RecorderSpec> MakeSpec(const Invocation& invocation, Settings& settings) {
  RETURN_IF_ERROR(CheckTarget(settings.stream));
  client::RecorderSpec spec = settings.spec;
  spec.name = invocation.words[0];
  settings.stream.subscription.events_or_specs.assign(invocation.words.begin() + 1,
                                                      invocation.words.end());
  if (settings.conditions.empty() && !settings.shared.event.empty()) {
    spec.triggers.push_back(settings.shared);
  }
  for (const std::string& condition : settings.conditions) {
    spec.triggers.emplace_back(settings.shared).condition = condition;
  }
  if (spec.triggers.empty() && (settings.shared.after || settings.shared.cooldown)) {
    return InvalidArgument("USAGE", "--after and --cooldown need --trigger or --trigger-event");
  }
  if (spec.rotate_bytes != 0 && !spec.continuous) {
    return InvalidArgument("USAGE", "--rotate needs --continuous");
  }
  if (!invocation.command.empty() && !invocation.hosts.empty()) {
    return InvalidArgument("USAGE", "a remote recorder cannot follow a command on this machine");
  }
  if (!invocation.command.empty() && !TracesCommand(settings.stream)) {
    return InvalidArgument("USAGE", "a recorder takes a command or another target, not both");
  }
  return spec;
}

std::string AsText(const client::AddedRecorder& added) {
  return Printable(fmt::format("{} recorder {}: {}", Name(added.change), added.recorder.spec.name,
                               Name(added.recorder.state))) +
         "\n" + DescribeRecorder(added.recorder);
}

std::string AsJson(const client::AddedRecorder& added) {
  return RecorderRecord(added.recorder).Add("change", Name(added.change)).Line();
}

absl::StatusOr<int> Run(const Invocation& invocation, Settings& settings) {
  ASSIGN_OR_RETURN(client::RecorderSpec spec, MakeSpec(invocation, settings));
  std::unique_ptr<Command> command;
  if (!invocation.command.empty()) {
    ASSIGN_OR_RETURN(command, Command::Hold(invocation.command, invocation.json));
  }
  spec.subscription = MakeSubscription(settings.stream, command.get());
  const auto call = [&](const client::Client& client) {
    return client.AddRecorder(spec, settings.replace);
  };
  ASSIGN_OR_RETURN(const int status,
                   Report(invocation, Needs::kRunningDaemon, call, AsText, AsJson));
  if (!command) return status;
  RETURN_IF_ERROR(command->Release({}));
  return command->Wait();
}

}  // namespace

Verb AddRecorderVerb() {
  const auto settings = std::make_shared<Settings>();
  return {.name = "add-recorder",
          .summary = "Have the daemon keep recent events, with no client attached",
          .words = {"NAME SPEC-or-EVENT...", 2, Words::kAny, Completes::kNameThenSpecsOrEvents},
          .takes_command = true,
          .options = OwnOptions(*settings) + TraceOptions(settings->stream),
          .notes = kNotes,
          .run = [settings](const Invocation& invocation) { return Run(invocation, *settings); }};
}

}  // namespace tracerd::tracectl
