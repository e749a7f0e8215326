#include "client/tracectl/ranking/tracepoint_analysis.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "client/tracectl/ranking/groups.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/event/tracepoint_name.h"

namespace tracerd::tracectl {

std::vector<Option> TracepointAnalysisOptions(StreamSettings& settings) {
  return Without(Without(StreamOptions(settings), OptionsOfSingleEvents()),
                 {"--filter", "--count"}) +
         AnalysisOptions(settings);
}

void ExplainMissingTracepoints(StreamSettings& settings, const std::string& advice) {
  settings.explain = [advice, wanted = settings.subscription.events](const absl::Status& status) {
    if (ReasonOf(status) != "UNKNOWN_EVENT") return status;
    const std::string message = MessageOf(status);
    for (const std::string& name : wanted) {
      if (message.substr(0, message.find('\n')).find(Quoted(name)) == std::string::npos) continue;
      return NotFound("UNKNOWN_EVENT",
                      fmt::format("the kernel has no tracepoint {}\n  {}",
                                  Quoted(event::SplitTracepointName(name).base), advice));
    }
    return status;
  };
}

RecordedTasks::RecordedTasks(client::Playback& playback)
    : pids_(std::exchange(playback.pids, {})), tids_(std::exchange(playback.tids, {})) {}

bool RecordedTasks::Cover(const client::Task& task) const {
  return empty() || std::ranges::count(pids_, task.pid) != 0 ||
         std::ranges::count(tids_, task.tid) != 0;
}

std::string FormatMono(uint64_t mono_ns) {
  return fmt::format("{}.{:06}", mono_ns / kNsPerSecond, mono_ns % kNsPerSecond / 1000);
}

std::string FormatTask(std::string_view comm, uint32_t pid, uint32_t tid) {
  if (pid == 0 || pid == tid) return fmt::format("{} {}", comm, tid);
  return fmt::format("{} {}/{}", comm, pid, tid);
}

void AddTask(std::string_view comm, uint32_t pid, uint32_t tid, JsonObject& record) {
  record.AddIfSet("pid", pid).Add("tid", tid).Add("comm", comm);
}

void AddWorstTime(const Waits& waits, bool quote_int64, JsonObject& record) {
  if (waits.count == 0) return;
  record.Add("max_time", waits.worst_began.time)
      .AddInt64("max_mono_ns", waits.worst_began.mono_ns, quote_int64);
}

absl::Status TracepointAnalysis::Begin(client::Stream& stream) {
  events_ = stream.events();
  for (const std::string& host : stream.hosts()) hosts_.NumberOf(host);
  if (events_.empty()) {
    return FailedPrecondition("BAD_RECORDING",
                              "the recording's header is damaged, so what it is of is not "
                              "known\n  'tracectl script' prints the events that are intact");
  }
  RETURN_IF_ERROR(CheckEvents());
  return Analysis::Begin(stream);
}

bool TracepointAnalysis::Has(std::string_view name) const {
  return std::ranges::count(events_, name) != 0;
}

absl::Status TracepointAnalysis::Require(std::string_view name, std::string_view verb) const {
  const auto is_it = [&](const auto& one) { return event::SplitTracepointName(one).base == name; };
  if (std::ranges::any_of(events_, is_it)) return absl::OkStatus();
  return NotFound(
      "UNKNOWN_EVENT",
      fmt::format("the recording is not of {}\n  make one with 'tracectl {} --record FILE'",
                  Quoted(name), verb));
}

absl::Status TracepointAnalysis::Warn(const std::string& code, const std::string& message) {
  return Take(client::Notice{.time = last_time_, .code = code, .message = message});
}

absl::Status TracepointAnalysis::WarnOfNoStacks(std::string_view verb) {
  return Warn(
      "no_stacks",
      fmt::format("the events have no stacks; 'tracectl {} --record FILE' records them", verb));
}

absl::Status TracepointAnalysis::WarnOfLimits(const client::Summary& summary, bool groups_full) {
  if (summary.stacks_dropped != 0) {
    RETURN_IF_ERROR(
        Warn("stacks_dropped", Count(summary.stacks_dropped, "stack") +
                                   " had to be dropped under load, so some callers are not known"));
  }
  if (groups_full) {
    RETURN_IF_ERROR(
        Warn("too_many_rows", fmt::format("rows beyond the limit of {} were added up as "
                                          "'(other)'; narrow the target",
                                          kMaxGroups)));
  }
  if (!stacks_.full()) return absl::OkStatus();
  return Warn("too_many_stacks", fmt::format("stacks beyond the limit of {} are not known; narrow "
                                             "the target",
                                             kMaxKeptStacks));
}

absl::StatusOr<TracepointAnalysis::Binding> TracepointAnalysis::Bind(
    const client::Schema& schema) const {
  const std::optional<Reading> reading = ReadingOf(schema.probe);
  if (!reading) return Binding();
  Binding binding{.role = reading->role};
  for (const std::string_view name : reading->fields) {
    const auto found = std::ranges::find(schema.fields, name, &client::Field::name);
    if (found == schema.fields.end()) {
      return FailedPrecondition(
          "UNKNOWN_FIELD", fmt::format("the kernel's tracepoint {} has no field {}\n  'tracectl "
                                       "events' shows those that it has",
                                       Quoted(schema.probe), Quoted(name)));
    }
    binding.fields.push_back(found - schema.fields.begin());
  }
  return binding;
}

absl::Status TracepointAnalysis::OnBatch(const client::Batch& batch) {
  for (const client::Schema* schema : batch.schemas()) {
    if (bindings_.contains(schema)) continue;
    ASSIGN_OR_RETURN(Binding binding, Bind(*schema));
    bindings_.emplace(schema, std::move(binding));
  }
  std::vector<const Binding*> bindings;
  for (const client::Schema* schema : batch.schemas()) bindings.push_back(&bindings_.at(schema));
  std::vector<uint32_t> numbers;
  for (const client::Task& task : batch.tasks()) numbers.push_back(hosts_.NumberOf(task.host));
  stacks_.Begin(batch);
  for (const client::Event event : batch) {
    const Binding& binding = *bindings[event.schema_index()];
    if (binding.role) OnHit({event, binding.fields, *binding.role, numbers[event.task_index()]});
    last_time_ = event.time();
  }
  return AfterBatch();
}

}  // namespace tracerd::tracectl
