#include "daemon/subscriptions/counter_events.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/counters/model_events.h"
#include "daemon/subscriptions/counting_plan.h"
#include "lib/base/text.h"
#include "lib/counters/breakpoint.h"
#include "lib/counters/generic.h"
#include "lib/counters/pmu.h"
#include "lib/counters/trial.h"
#include "lib/counters/words.h"
#include "tracerd/internal/worker.pb.h"

namespace tracerd::subscriptions {
namespace {

using counters::Counter;

constexpr const char* kDefaultCounters[] = {"task-clock",  "context-switches", "cpu-migrations",
                                            "page-faults", "cycles",           "instructions",
                                            "branches",    "branch-misses"};

// The manuals' names are in upper case, and those of functions seldom are.
bool LooksLikeModelEvent(std::string_view name) {
  if (const size_t scope = name.find("::"); scope != std::string_view::npos) {
    name.remove_prefix(scope + 2);
  }
  return std::ranges::none_of(name.substr(0, name.find_first_of(".:")),
                              [](char c) { return c >= 'a' && c <= 'z'; });
}

bool IsWholeMachine(const capture::Target& target) {
  return !target.per_task() && !target.by_cgroup() && target.uids.empty();
}

std::string WhyNotFor(const Counter& counter, const capture::Target& target) {
  if (counter.machine_wide && !IsWholeMachine(target)) return counters::kOnlyMachineWide;
  const bool on_target_cpus =
      counter.cpus.empty() || target.cpus.empty() ||
      std::ranges::find_first_of(counter.cpus, target.cpus) != counter.cpus.end();
  return on_target_cpus ? counter.not_supported
                        : fmt::format("only the CPUs {} have it", fmt::join(counter.cpus, ","));
}

}  // namespace

Use CounterEvents::UseOf(const Counter& counter) const {
  if (request_.sampling().registers()) return Use::kSampleRegisters;
  // A breakpoint costs as much as a probe, so it is streamed, where the overhead guard sees it.
  return request_.has_counting() && counter.kind != v1::EVENT_KIND_BREAKPOINT ? Use::kCount
                                                                              : Use::kSample;
}

absl::StatusOr<std::optional<Counter>> CounterEvents::Parse(const std::string& word,
                                                            bool may_be_spec) const {
  const counters::Vocabulary vocabulary{
      .may_be_spec = may_be_spec, .more = [may_be_spec](const std::string& name) {
        return !may_be_spec || LooksLikeModelEvent(name) ? counters::FindModelEvent(name)
                                                         : std::nullopt;
      }};
  ASSIGN_OR_RETURN(std::optional<Counter> counter, counters::ParseCounter(word, vocabulary));
  if (!counter) return std::nullopt;
  const absl::Status allowed = CheckRights(*counter, UseOf(*counter), caller_);
  if (allowed.ok()) return counter;
  // One who may not see the kernel gets the rest, under a name that says so.
  if (counters::SplitModifiers(word).modifiers.find_first_of("ukh") != std::string_view::npos) {
    return allowed;
  }
  ASSIGN_OR_RETURN(counter, counters::ParseCounter(counters::WithModifiers(word, "u"), vocabulary));
  if (!counter || !CheckRights(*counter, UseOf(*counter), caller_).ok()) return allowed;
  return counter;
}

absl::StatusOr<std::optional<counters::Variable>> CounterEvents::Locate(Counter& counter) {
  const std::string& name = counter.variable;
  if (name.empty()) return std::nullopt;
  const auto in_kernel = [&]() -> absl::StatusOr<std::optional<counters::Variable>> {
    if (!caller_.rights.kernel) return probes::Denied("you may not watch the kernel's variables");
    ASSIGN_OR_RETURN(const uint64_t address, counters::KernelAddressOf(name));
    counter.attributes.bp_addr += address;
    RETURN_IF_ERROR(counters::SettleBreakpoint(counter.attributes.bp_addr, 0, counter));
    return std::nullopt;
  };
  v1::Scope scope;
  scope.set_file(request_.scope().file());
  if (!target_.per_task() && scope.file().empty()) return in_kernel();
  if (!target_.per_task() || target_.start_at_exec) {
    return InvalidArgument("BAD_TARGET",
                           fmt::format("{} has an address only in a running process\n  name one "
                                       "with -p, or start it with -- COMMAND",
                                       Quoted(name)));
  }
  for (const auto* tasks : {&target_.processes, &target_.threads}) {
    for (const capture::Task& task : *tasks) scope.add_pids(task.tid);
  }
  const absl::StatusOr<internal::Global> global = resolver_.FindGlobal(scope, name, caller_.rights);
  if (ReasonOf(global.status()) == "NO_SUCH_VARIABLE" && scope.file().empty()) {
    if (auto found = in_kernel(); found.ok()) return found;
  }
  RETURN_IF_ERROR(global.status());
  const counters::Variable variable{global->inode(), global->first_offset(), global->distance()};
  RETURN_IF_ERROR(counters::SettleBreakpoint(variable.distance + counter.attributes.bp_addr,
                                             global->size(), counter));
  std::vector<uint32_t> tids = capture::ThreadsOfProcesses(target_);
  tids.insert(tids.end(), scope.pids().begin(), scope.pids().end());
  const auto has_it = [&](uint32_t tid) { return counters::AddressIn(tid, variable).has_value(); };
  if (std::ranges::any_of(tids, has_it)) return variable;
  return FailedPrecondition(
      "NOT_LOADED", fmt::format("no process of the target has loaded the file with {}\n  it may "
                                "not have yet, or the file was replaced since",
                                Quoted(name)));
}

absl::StatusOr<std::optional<Event>> CounterEvents::FindOne(const std::string& word,
                                                            bool may_be_spec) {
  ASSIGN_OR_RETURN(std::optional<Counter> counter, Parse(word, may_be_spec));
  if (!counter) return std::nullopt;
  counter->not_supported = WhyNotFor(*counter, target_);
  Event event{.name = counter->name};
  if (UseOf(*counter) == Use::kCount) {
    counter->not_supported = counters::Try(*counter);
    event.counter = std::make_shared<Counter>(*std::move(counter));
    return event;
  }
  ASSIGN_OR_RETURN(const std::optional<counters::Variable> variable, Locate(*counter));
  ASSIGN_OR_RETURN(event.sampler,
                   counters::Sampler::Create(*std::move(counter), request_.sampling(), variable));
  return event;
}

absl::StatusOr<std::vector<Event>> CounterEvents::FindGroup(const std::string& word) {
  if (!request_.has_counting()) {
    return counters::BadEvent(word, "only counting has groups\n  name each event by itself");
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> members, counters::MembersOf(word));
  std::vector<Event> events;
  for (const std::string& member : members) {
    ASSIGN_OR_RETURN(std::optional<Event> event, FindOne(member, false));
    std::vector<Event> found =
        event ? std::vector{*std::move(event)}
              : catalog_.Find(std::string(counters::SplitModifiers(member).name));
    if (found.empty() || !std::ranges::all_of(found, HasCounter)) {
      return counters::BadEvent(word,
                                Quoted(member) +
                                    " is no hardware, software or PMU event, and no tracepoint\n  "
                                    "probes and breakpoints need no group, as they always count");
    }
    events.insert(events.end(), found.begin(), found.end());
  }
  ++groups_;
  for (Event& event : events) event.group = groups_;
  return events;
}

absl::StatusOr<std::vector<Event>> CounterEvents::Find(const std::string& word, bool may_be_spec) {
  if (counters::IsGroup(word)) return FindGroup(word);
  ASSIGN_OR_RETURN(std::optional<Event> event,
                   FindOne(word, may_be_spec && !request_.has_counting()));
  if (event) return std::vector{*std::move(event)};
  // Otherwise it would be read as the spec of a probe, with a bad line number.
  const auto [name, modifiers] = counters::SplitModifiers(word);
  if (!modifiers.empty() && name.find(':') != std::string_view::npos &&
      !catalog_.Find(std::string(name)).empty()) {
    return counters::BadEvent(word, "a tracepoint takes no modifiers\n  write " + Quoted(name));
  }
  return std::vector<Event>();
}

absl::Status CounterEvents::AddDefaultSampler(std::vector<Event>& events) {
  if (!events.empty() && request_.sampling().has_period()) {
    return InvalidArgument("BAD_RATE",
                           "a period is for counter events, while probes and tracepoints give "
                           "every hit\n  leave it out, or also name an event such as cpu-clock");
  }
  absl::StatusOr<std::vector<Event>> found = Find("cycles", false);
  if (ReasonOf(found.status()) == "NOT_SUPPORTED" || absl::IsPermissionDenied(found.status())) {
    found = Find("cpu-clock", false);
  }
  RETURN_IF_ERROR(found.status());
  events.insert(events.end(), found->begin(), found->end());
  return absl::OkStatus();
}

absl::Status CounterEvents::AddDefaultCounters(std::vector<Event>& events) {
  absl::Status refusal;
  for (const char* word : kDefaultCounters) {
    const absl::StatusOr<std::vector<Event>> found = Find(word, false);
    refusal.Update(found.status());
    if (found.ok()) events.insert(events.end(), found->begin(), found->end());
  }
  return events.empty() ? refusal : absl::OkStatus();
}

absl::Status CounterEvents::Complete(Settings& settings) {
  std::vector<Event>& events = settings.events;
  if (request_.has_counting()) {
    if (events.empty()) RETURN_IF_ERROR(AddDefaultCounters(events));
    return PlanCounting(request_, settings);
  }
  const auto is_sampled = [](const Event& event) { return event.sampler != nullptr; };
  if (!request_.has_sampling() || std::ranges::any_of(events, is_sampled)) return absl::OkStatus();
  return AddDefaultSampler(events);
}

bool MayHave(const Event& event, const probes::Caller& caller) {
  if (event.counter != nullptr) return CheckRights(*event.counter, Use::kCount, caller).ok();
  const Use use = event.sampler->has_registers() ? Use::kSampleRegisters : Use::kSample;
  return CheckRights(event.sampler->counter(), use, caller).ok();
}

void ListCounterEvents(const v1::ListEventsRequest& request, const probes::Caller& caller,
                       v1::ListEventsResponse& response) {
  // '*:*' asks for tracepoints.
  const auto is_wanted = [&](const std::string& name) {
    return request.globs().empty() || std::ranges::any_of(request.globs(), [&](const auto& glob) {
             return !(glob.starts_with("*:") || glob.starts_with("?:")) && GlobMatch(glob, name);
           });
  };
  const auto add = [&](const std::string& name, const std::string& word,
                       std::string_view description) {
    if (!is_wanted(name)) return;
    const std::optional<Counter> counter =
        counters::ParseCounter(word, {.more = counters::FindModelEvent}).value_or(std::nullopt);
    if (!counter) return;
    Counter in_user_code = *counter;
    in_user_code.attributes.exclude_kernel = 1;
    in_user_code.attributes.exclude_hv = 1;
    if (!CheckRights(in_user_code, Use::kCount, caller).ok()) return;
    v1::EventInfo& info = *response.add_events();
    info.set_name(ToUtf8(name));
    info.set_kind(counter->kind);
    *info.mutable_fields() = counters::FieldsOf(*counter, false);
    info.set_not_supported(counters::Try(*counter));
    info.set_description(ToUtf8(description));
  };
  for (const Counter& one : counters::GenericCounters()) add(one.name, one.name, one.description);
  add("mem:ADDRESS", "mem:0x10000", "Accesses of an address, or of a global variable by its name");
  add("rCODE", "r003c", "An event of the processor, by its code in hexadecimal");
  for (const std::string& name : counters::PmuEventNames(counters::kPmuFolder)) add(name, name, "");
  const auto is_of_tracepoints = [](const std::string& glob) {
    return glob.find(':') != std::string::npos && glob.find("::") == std::string::npos;
  };
  // That spares libpfm4's start.
  if (!request.globs().empty() && std::ranges::all_of(request.globs(), is_of_tracepoints)) return;
  for (const counters::ModelEvent& one : counters::ListModelEvents()) {
    add(one.name, one.name, one.description);
  }
}

}  // namespace tracerd::subscriptions
