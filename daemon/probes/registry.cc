#include "daemon/probes/registry.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <set>

#include "lib/base/text.h"

namespace tracerd::probes {
namespace {

absl::Status CheckHasSpecs(const v1::AddProbesRequest& request) {
  if (!request.specs().empty()) return absl::OkStatus();
  return InvalidArgument("NO_SPEC", "no probe was given\n  name a place, such as 'main argc'");
}

absl::Status NameTaken(const std::string& message) {
  return Error(absl::StatusCode::kAlreadyExists, "NAME_TAKEN", message);
}

// Leaves out exact repeats, and refuses one name for two things.
absl::StatusOr<Probes> Distinct(const Probes& probes) {
  std::map<std::string, const Probe*> by_name;
  Probes distinct;
  for (const auto& probe : probes) {
    const auto [first, fresh] = by_name.emplace(probe->name, probe.get());
    if (fresh) {
      distinct.push_back(probe);
    } else if (!first->second->family->IsSameAs(*probe->family)) {
      return NameTaken(
          fmt::format("both {} and {} would be named {}\n  give each a NAME= of its own",
                      Quoted(first->second->family->spec()), Quoted(probe->family->spec()),
                      Quoted(probe->name)));
    }
  }
  return distinct;
}

}  // namespace

absl::StatusOr<v1::AddProbesResponse> Preview(const v1::AddProbesRequest& request,
                                              resolver::Resolver& resolver) {
  RETURN_IF_ERROR(CheckHasSpecs(request));
  v1::AddProbesResponse response;
  for (const std::string& spec : request.specs()) {
    ASSIGN_OR_RETURN(const resolver::Resolution resolution,
                     resolver.Resolve(request.scope(), spec, resolver::Purpose::kDryRun));
    for (const internal::ResolvedProbe& probe : resolution.probes) {
      const internal::ResolvedProbe* const one = &probe;
      RETURN_IF_ERROR(tracefs::LayOutEvents({&one, 1}, PathOfFd(resolution.file.get())).status());
      v1::Probe& info = *response.add_probes()->mutable_probe();
      info = probe.info();
      info.set_spec(spec);
    }
  }
  return response;
}

Registry::Registry(resolver::Resolver& resolver, kernel::Kernel& kernel)
    : resolver_(resolver),
      kernel_(kernel),
      follower_(resolver, kernel, mutex_, [this] { Notify(); }) {}

void Registry::Notify() const {
  if (observer_) observer_();
}

absl::StatusOr<Probes> Registry::Define(const std::string& spec, const v1::Scope& scope,
                                        const std::string& creator) {
  ASSIGN_OR_RETURN(const auto family, Family::Create(spec, scope, resolver_, kernel_));
  Probes probes = MakeProbes(family, creator);
  const std::scoped_lock lock(mutex_);
  follower_.Track(family);
  return probes;
}

absl::StatusOr<v1::Change> Registry::ChangeFor(const Probe& probe, bool replace) const {
  const auto found = probes_.find(probe.name);
  if (found == probes_.end()) return v1::CHANGE_ADDED;
  const Family& family = *found->second->family;
  if (family.IsSameAs(*probe.family)) return v1::CHANGE_UNCHANGED;
  if (replace) return v1::CHANGE_REPLACED;
  return NameTaken(fmt::format(
      "the name {} is taken by {} in {}\n  use --replace, or give this probe another NAME=",
      Quoted(probe.name), Quoted(family.spec()),
      family.name().path.empty() ? "the kernel" : Printable(family.name().path)));
}

absl::StatusOr<v1::AddProbesResponse> Registry::Add(const v1::AddProbesRequest& request,
                                                    const std::string& creator) {
  RETURN_IF_ERROR(CheckHasSpecs(request));
  Probes wanted;
  for (const std::string& spec : request.specs()) {
    ASSIGN_OR_RETURN(const Probes more, Define(spec, request.scope(), creator));
    wanted.insert(wanted.end(), more.begin(), more.end());
    if (wanted.size() > kMaxProbes) break;
  }
  ASSIGN_OR_RETURN(wanted, Distinct(wanted));

  const std::scoped_lock lock(mutex_);
  std::vector<v1::Change> changes;
  for (const auto& probe : wanted) {
    ASSIGN_OR_RETURN(changes.emplace_back(), ChangeFor(*probe, request.replace()));
  }
  if (probes_.size() + std::ranges::count(changes, v1::CHANGE_ADDED) > kMaxProbes) {
    return LimitExceeded(fmt::format("that passes the limit of {} probes", kMaxProbes));
  }
  v1::AddProbesResponse response;
  for (size_t i = 0; i < wanted.size(); ++i) {
    Probe& kept = *probes_.emplace(wanted[i]->name, wanted[i]).first->second;
    if (changes[i] == v1::CHANGE_REPLACED) {
      kept.family = wanted[i]->family;
      kept.first = wanted[i]->first;
    }
    if (changes[i] != v1::CHANGE_UNCHANGED) {
      spdlog::info("{} set the probe {} to {}", Printable(creator), Quoted(kept.name),
                   Quoted(kept.family->spec()));
    }
    v1::AddedProbe& added = *response.add_probes();
    added.set_change(changes[i]);
    *added.mutable_probe() = kept.Describe();
  }
  Notify();
  return response;
}

void Registry::Refresh(const Probes& probes) {
  std::set<std::shared_ptr<Family>> families;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& probe : probes) families.insert(probe->family);
  }
  follower_.Refresh({families.begin(), families.end()});
}

Probes Registry::Match(const std::string& glob) {
  const std::scoped_lock lock(mutex_);
  Probes matches;
  for (const auto& [name, probe] : probes_) {
    if (GlobMatch(glob, name)) matches.push_back(probe);
  }
  return matches;
}

std::vector<std::string> Registry::Names() {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [name, probe] : probes_) names.push_back(name);
  return names;
}

v1::ListProbesResponse Registry::List(const v1::ListProbesRequest& request) {
  Probes probes = Match("*");
  std::erase_if(probes, [&](const auto& probe) {
    const auto matches = [&](const std::string& glob) { return GlobMatch(glob, probe->name); };
    return !request.globs().empty() && std::ranges::none_of(request.globs(), matches);
  });
  Refresh(probes);
  const std::scoped_lock lock(mutex_);
  v1::ListProbesResponse response;
  for (const auto& probe : probes) *response.add_probes() = probe->Describe();
  return response;
}

absl::StatusOr<v1::RemoveProbesResponse> Registry::Remove(const v1::RemoveProbesRequest& request) {
  if (request.globs().empty()) {
    return InvalidArgument("NO_PROBE", "no probe was named\n  '*' removes all of them");
  }
  std::map<std::string, std::shared_ptr<Probe>> doomed;
  for (const std::string& glob : request.globs()) {
    const Probes matches = Match(glob);
    if (matches.empty() && !request.if_exists()) {
      return NotFound("UNKNOWN_PROBE",
                      fmt::format("no probe {} {}{}", IsGlob(glob) ? "matches" : "is named",
                                  Quoted(glob), DidYouMean(glob, Names())));
    }
    for (const auto& probe : matches) doomed[probe->name] = probe;
  }

  std::unique_lock lock(mutex_);
  for (const auto& [name, probe] : doomed) {
    if (probe->stream_count == 0 || request.force()) continue;
    return FailedPrecondition(
        "PROBE_IN_USE",
        fmt::format("the probe {} is in use by {} stream{}\n  see list-streams, or use --force",
                    Quoted(name), probe->stream_count, probe->stream_count == 1 ? "" : "s"));
  }
  v1::RemoveProbesResponse response;
  for (const auto& [name, probe] : doomed) {
    if (std::exchange(probe->removed, true)) continue;
    probes_.erase(name);
    response.add_names(name);
    spdlog::info("removed the probe {}", Quoted(name));
  }
  Notify();
  lock.unlock();
  doomed.clear();
  kernel_.reaper.Wait();  // so that the kernel is rid of them when the caller hears of it
  return response;
}

}  // namespace tracerd::probes
