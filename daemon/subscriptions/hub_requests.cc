// What the hub makes of a request before it arms anything: its events, and its caller's rights.

#include <fmt/format.h>

#include <algorithm>

#include "daemon/stacks/options.h"
#include "daemon/subscriptions/counter_events.h"
#include "daemon/subscriptions/hub.h"
#include "daemon/subscriptions/system_calls.h"
#include "lib/aggregate/input.h"
#include "lib/base/text.h"

namespace tracerd::subscriptions {

void Hub::MatchCgroups(capture::Target& target) {
  if (!target.by_cgroup()) return;
  cgroups_.Refresh();
  target.cgroups = cgroups_.Match(target.patterns);
  wakeup_.Signal();  // so that the tree is watched, or put to rest
}

absl::StatusOr<Settings> Hub::Prepare(const v1::SubscribeRequest& request, const Caller& caller,
                                      const probes::Probes* coming) {
  ASSIGN_OR_RETURN(Settings settings, ReadSettings(request, caller));
  std::unique_lock lock(registry_.mutex());
  MatchCgroups(settings.target);
  lock.unlock();
  if (settings.target.by_cgroup() && caller.may_roam) {
    settings.roots = std::make_shared<Roots>(registry_);
  }
  const Definer define = [&](const std::string& spec) {
    if (settings.roots) {
      return settings.roots->Define(spec, request.scope(), caller, settings.target);
    }
    const bool waits = caller.unattended() && probes::HasFixedName(spec);
    return registry_.Define(spec, request.scope(), caller,
                            waits ? probes::Patience::kForMissingFile : probes::Patience::kNone);
  };
  Catalog catalog(registry_, kernel_.tracefs, caller, coming);
  CounterEvents counted(request, settings.target, caller, catalog, registry_.resolver());
  ASSIGN_OR_RETURN(
      settings.events,
      catalog.Select(request, define, std::bind_front(&CounterEvents::Find, &counted)));
  RETURN_IF_ERROR(counted.Complete(settings));

  lock.lock();
  if (settings.roots) settings.roots->Update(settings.events, settings.target);
  probes::Probes places;
  for (const Event& event : settings.events) {
    std::ranges::copy(event.Places(), std::back_inserter(places));
  }
  lock.unlock();
  registry_.Refresh(places);

  if (settings.filter) {
    RETURN_IF_ERROR(CheckFilter(*settings.filter, settings.events, settings.details));
  }
  if (request.has_aggregation()) {
    std::vector<std::optional<event::Fields>> kinds;
    lock.lock();
    for (const Event& event : settings.events) kinds.push_back(event.Fields());
    lock.unlock();
    ASSIGN_OR_RETURN(const auto details, aggregate::CheckNames(request.aggregation(), kinds));
    settings.details |= details;
  }
  if (caller.rights.confined && settings.details.ancestors) {
    return probes::Denied("ancestors would show other users' processes");
  }
  return settings;
}

bool Hub::IsWithinRights(uint64_t id, const Caller& caller) {
  const std::scoped_lock lock(registry_.mutex());
  const auto stream = streams_.find(id);
  if (stream == streams_.end()) return true;
  const Settings& settings = stream->second.flow->settings();
  if (caller.rights.confined && caller.rights.confined != settings.target.viewer) return false;
  return std::ranges::all_of(stream->second.events(), [&](const Event& event) {
    if (event.sampler || event.counter) return MayHave(event, caller);
    if (event.probe == nullptr) return caller.SeesTracepoint(event.name);
    if (!event.is_private) return event.probe->NameFor(caller).has_value();
    const std::string& path = event.probe->family->name().path;
    const auto matches = [&](const std::string& glob) { return GlobMatch(glob, path); };
    return caller.may_define && (caller.rights.kernel || !path.empty()) &&
           (caller.rights.paths.empty() || std::ranges::any_of(caller.rights.paths, matches));
  });
}

bool Hub::NamesEvent(const std::string& word, const Caller& caller) {
  return !Catalog(registry_, kernel_.tracefs, caller).Find(word).empty();
}

bool Hub::NoneIsDeclared(const probes::Probes& probes) {
  const std::scoped_lock lock(registry_.mutex());
  return std::ranges::all_of(probes,
                             [](const auto& one) { return one->terms.declared_in.empty(); });
}

probes::Probes Hub::ProbesNamed(const std::string& word, const Caller& caller) {
  probes::Probes probes = registry_.Match(word, caller);
  const std::scoped_lock lock(registry_.mutex());
  std::erase_if(probes, [](const auto& probe) { return probe->placeholder; });
  return probes;
}

absl::Status Hub::CheckFilter(const spec::Filter& filter, const std::vector<Event>& events,
                              pipeline::Details& details) {
  const std::scoped_lock lock(registry_.mutex());
  return subscriptions::CheckFilter(filter, events, details);
}

Reports Hub::FirstNotices(const v1::SubscribeRequest& request, const Settings& settings) const {
  Reports notices;
  if (settings.target.by_cgroup() && settings.target.cgroups.empty()) {
    notices.push_back(MakeNotice("no_match", "", "no cgroup matches the target yet"));
  }
  const std::string& file = request.scope().file();
  for (const Event& event : settings.events) {
    if (event.sampler != nullptr && stacks::MayBeMixedUp(event.sampler->counter().attributes)) {
      notices.push_back(MakeNotice("may_mix", event.name,
                                   "this kernel mixes up the samples if another stream or perf "
                                   "takes the same event in the same task, and counts no loss"));
    }
    if (event.probe == nullptr || event.is_private || !file.starts_with('/') ||
        event.probe->family->name().path == file) {
      continue;
    }
    notices.push_back(MakeNotice("other_file", event.name,
                                 fmt::format("this is the daemon's probe of that name, which is "
                                             "not in {}; for a function there, write 'NAME={}'",
                                             Quoted(file), event.name)));
  }
  if (settings.target.viewer && !kernel_.features.stable_inheritance.available) {
    notices.push_back(MakeNotice("may_miss", "",
                                 "before Linux 6.12, a process's hits can go unseen once one of "
                                 "its threads or children has exited"));
  }
  AddSystemCallNotices(kernel_, settings.events, notices);
  return notices;
}

}  // namespace tracerd::subscriptions
