#include "daemon/subscriptions/catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "daemon/subscriptions/counter_events.h"
#include "daemon/subscriptions/system_calls.h"
#include "lib/base/text.h"
#include "lib/counters/generic.h"
#include "lib/event/tracepoint_name.h"
#include "lib/tracefs/tracepoint.h"

namespace tracerd::subscriptions {
namespace {

// The ftrace system holds the tracers' own records, which are not tracepoints.
bool IsStreamableSystem(std::string_view system) {
  return system != "ftrace" && !kernel::Group::IsGroupName(system);
}

bool IsFolderName(std::string_view name) {
  const auto plain = [](char c) { return c == '-' || IsIdentifier(std::string{'_', c}); };
  return !name.empty() && std::ranges::all_of(name, plain);
}

// Gives a private probe a free name, unless its spec chose the name.
absl::Status MakeUnique(probes::Probe& probe, std::set<std::string>& taken) {
  const std::string stem = probe.name;
  for (int suffix = 1; !taken.insert(probe.name).second; ++suffix) {
    if (probe.explicit_name) {
      return Error(
          absl::StatusCode::kAlreadyExists, "NAME_TAKEN",
          fmt::format("two events of this stream are named {}\n  give each a NAME= of its own",
                      Quoted(stem)));
    }
    probe.name = fmt::format("{}_{}", stem, suffix);
  }
  return absl::OkStatus();
}

// Such as page-faults. No function has a name like that.
bool LooksLikeCounter(const std::string& word) {
  return word.find('-') != std::string::npos && std::ranges::all_of(word, [](unsigned char c) {
           return c == '-' || std::isalnum(c) != 0;
         });
}

}  // namespace

probes::Probes Event::Places() const {
  probes::Probes places = copies;
  if (probe != nullptr && at_home) places.insert(places.begin(), probe);
  return places;
}

std::optional<event::Fields> Event::Fields() const {
  if (tracepoint != nullptr) return tracepoint->fields;
  if (sampler != nullptr) return sampler->fields();
  for (const auto& place : Places()) {
    if (!place->family->waiting()) return place->Describe().fields();
  }
  return std::nullopt;
}

const std::vector<std::string>& Catalog::TracepointNames() {
  if (!tracepoint_names_) {
    tracepoint_names_ = tracefs_.ListEvents().value_or(std::vector<std::string>());
    tracepoint_names_->emplace_back(syscalls::kEventName);
    std::ranges::sort(*tracepoint_names_);
    std::erase_if(*tracepoint_names_, [this](const std::string& name) {
      return !IsStreamableSystem(name.substr(0, name.find(':'))) || !caller_.SeesTracepoint(name);
    });
  }
  return *tracepoint_names_;
}

std::optional<tracefs::Format> Catalog::ReadFormat(const std::string& name) const {
  const std::string base(event::SplitTracepointName(name).base);
  const size_t colon = base.find(':');
  const std::string system = base.substr(0, colon);
  const std::string event = colon == std::string::npos ? "" : base.substr(colon + 1);
  if (!IsFolderName(system) || !IsFolderName(event) || !IsStreamableSystem(system) ||
      !caller_.SeesTracepoint(name)) {
    return {};
  }
  auto format = tracefs_.ReadFormat(system, event);
  return format.ok() ? std::optional(*std::move(format)) : std::nullopt;
}

std::vector<Event> Catalog::Find(const std::string& word) {
  std::vector<Event> events;
  std::set<std::string> names;
  probes::Probes matches;
  if (coming_ != nullptr) {
    std::ranges::copy_if(*coming_, std::back_inserter(matches),
                         [&](const auto& probe) { return GlobMatch(word, probe->name); });
  }
  const probes::Probes present = registry_.Match(word, caller_);
  std::unique_lock lock(registry_.mutex());
  std::ranges::copy_if(present, std::back_inserter(matches), [&](const auto& probe) {
    return coming_ == nullptr || probe->terms.lifetime != v1::LIFETIME_CONFIGURED;
  });
  for (auto& probe : matches) {
    const std::optional<std::string> name = probe->NameFor(caller_);
    if (probe->placeholder || !name || !names.insert(*name).second) continue;
    events.push_back({.name = *name, .probe = std::move(probe)});
  }
  lock.unlock();
  const event::TracepointName asked = event::SplitTracepointName(word);
  const auto add_tracepoint = [&](const std::string& name) {
    std::optional<tracefs::Format> format = names.contains(name) ? std::nullopt : ReadFormat(name);
    if (!format) return;
    Tracepoint tracepoint{*format, tracefs::TracepointFields(*format), asked.everywhere(),
                          asked.stackless()};
    tracefs::AddDisplayHints(tracepoint.format, tracepoint.fields);
    events.push_back(
        {.name = name, .tracepoint = std::make_shared<Tracepoint>(std::move(tracepoint))});
  };
  if (word == syscalls::kEventName && caller_.SeesTracepoint(word)) {
    events.push_back(SystemCallEvent());
  } else if (!IsGlob(word)) {
    add_tracepoint(word);
  } else if (word.find(':') != std::string::npos) {
    for (const std::string& name : TracepointNames()) {
      if (GlobMatch(asked.base, name)) add_tracepoint(name + std::string(asked.suffix));
    }
  }
  return events;
}

absl::Status Catalog::Unknown(const std::string& word) {
  std::vector<std::string> names = registry_.Names(caller_);
  std::ranges::copy(TracepointNames(), std::back_inserter(names));
  for (const counters::Counter& one : counters::GenericCounters()) names.push_back(one.name);
  std::string advice = DidYouMean(word, names);
  for (const std::string& name : TracepointNames()) {
    if (name.ends_with(":" + word)) advice = "\n  did you mean " + Quoted(name) + "?";
  }
  if (advice.empty()) advice = "\n  `tracectl events` lists what can be streamed";
  if (!caller_.sees_all) {
    return probes::Denied(fmt::format("no event that you may stream {} {}{}",
                                      IsGlob(word) ? "matches" : "is named", Quoted(word), advice));
  }
  return NotFound("UNKNOWN_EVENT",
                  fmt::format("no probe or tracepoint {} {}{}",
                              IsGlob(word) ? "matches" : "is named", Quoted(word), advice));
}

// "SYSTEM:word" is no spec, since only a line number can follow one colon there.
bool Catalog::LooksLikeTracepoint(const std::string& word) {
  const size_t colon = word.find(':');
  return colon != std::string::npos && IsFolderName(word.substr(0, colon)) &&
         word.find_first_of(" \t=:,", colon + 1) == std::string::npos && word[colon + 1] != '\0' &&
         (IsIdentifier(word.substr(colon + 1, 1)) || word[colon + 1] == '*');
}

absl::StatusOr<std::vector<Event>> Catalog::Select(const v1::SubscribeRequest& request,
                                                   const Definer& define,
                                                   const CounterFinder& find_counters) {
  registry_.RefreshPlaceholders();
  std::vector<Event> selected;
  std::set<std::string> names;
  const auto select = [&](const std::string& word, bool may_be_spec) -> absl::StatusOr<bool> {
    std::vector<Event> found = Find(word);
    if (found.empty()) {
      ASSIGN_OR_RETURN(found, find_counters(word, may_be_spec));
    }
    for (Event& event : found) {
      if (event.group != 0 || names.insert(event.name).second) selected.push_back(std::move(event));
    }
    return !found.empty();
  };
  for (const std::string& word : request.events()) {
    ASSIGN_OR_RETURN(const bool found, select(word, false));
    if (!found) return Unknown(word);
  }
  std::vector<std::string> specs;
  for (const std::string& word : request.events_or_specs()) {
    ASSIGN_OR_RETURN(const bool found, select(word, true));
    if (found || std::ranges::count(specs, word) != 0) continue;
    if (!caller_.may_define || LooksLikeTracepoint(word) || LooksLikeCounter(word))
      return Unknown(word);
    specs.push_back(word);
  }
  size_t owned = specs.empty() ? 0 : registry_.CountOwned(caller_.owner());
  for (const std::string& spec : specs) {
    ASSIGN_OR_RETURN(probes::Probes defined, define(spec));
    RETURN_IF_ERROR(caller_.CheckProbeQuota(owned += defined.size()));
    for (auto& probe : defined) {
      RETURN_IF_ERROR(MakeUnique(*probe, names));
      selected.push_back({.name = probe->name, .probe = probe, .is_private = true});
    }
    if (selected.size() > probes::kMaxProbes) {
      return LimitExceeded(fmt::format("that passes the limit of {} probes", probes::kMaxProbes));
    }
  }
  return selected;
}

absl::StatusOr<v1::ListEventsResponse> Catalog::List(const v1::ListEventsRequest& request) {
  v1::ListEventsResponse response;
  v1::ListProbesRequest probes;
  *probes.mutable_globs() = request.globs();
  const v1::ListProbesResponse listed = registry_.List(probes, caller_);
  for (const v1::Probe& probe : listed.probes()) {
    v1::EventInfo& info = *response.add_events();
    info.set_name(probe.name());
    info.set_kind(probe.kind());
    *info.mutable_fields() = probe.fields();
  }
  for (const std::string& name : TracepointNames()) {
    const auto matches = [&](const std::string& glob) {
      return glob.find(':') != std::string::npos && GlobMatch(glob, name);
    };
    if (!request.globs().empty() && std::ranges::none_of(request.globs(), matches)) continue;
    const std::optional<tracefs::Format> format = ReadFormat(name);
    if (!format && name != syscalls::kEventName) continue;
    v1::EventInfo& info = *response.add_events();
    info.set_name(name);
    info.set_kind(v1::EVENT_KIND_TRACEPOINT);
    *info.mutable_fields() =
        format ? tracefs::TracepointFields(*format) : SystemCallEvent().tracepoint->fields;
  }
  ListCounterEvents(request, caller_, response);
  return response;
}

}  // namespace tracerd::subscriptions
