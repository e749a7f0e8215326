// Holds the probes and commits edits to them. registry_requests.cc plans the edits.

#include "daemon/probes/registry.h"

#include <fmt/format.h>
#include <pthread.h>
#include <spdlog/spdlog.h>

#include <set>

#include "daemon/probes/store.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

namespace tracerd::probes {
namespace {

bool IsMissingFile(const absl::Status& status) {
  return ReasonOf(status) == "FILE_NOT_FOUND" || ReasonOf(status) == "MODULE_NOT_LOADED";
}

bool IsRipe(const Probe& probe) { return probe.placeholder && probe.family->current() != nullptr; }

}  // namespace

Registry::Registry(resolver::Resolver& resolver, kernel::Kernel& kernel,
                   const state::StateDir* state)
    : resolver_(resolver),
      kernel_(kernel),
      state_(state),
      follower_(resolver, kernel, mutex_, [this] { Notify(); }),
      tidier_([this] { KeepTidy(); }) {}

Registry::~Registry() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  tidier_.join();
}

void Registry::Notify() {
  changed_.notify_one();
  if (observer_) observer_();
}

absl::Status Registry::Restore() {
  if (state_ == nullptr) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Probes stored, LoadStored(*state_));
  const std::scoped_lock lock(mutex_);
  std::set<const Family*> tracked;
  for (const auto& probe : stored) {
    if (probe->terms.expire_wall_ns.value_or(INT64_MAX) <= WallNs()) continue;
    probes_[probe->name] = probe;
    if (tracked.insert(probe->family.get()).second) Track(probe->family);
  }
  Notify();
  return absl::OkStatus();
}

absl::StatusOr<Probes> Registry::Define(const std::string& spec, const v1::Scope& scope,
                                        const Caller& caller, Patience patience) {
  auto family = Family::Create(spec, scope, caller.rights, resolver_, kernel_);
  const bool can_wait = scope.pids().empty() && scope.program().empty();
  if (!family.ok() && can_wait &&
      (patience == Patience::kForAnything ||
       (patience == Patience::kForMissingFile && IsMissingFile(family.status())))) {
    family = Family::CreateWaiting(spec, scope, caller.rights);
  }
  RETURN_IF_ERROR(family.status());
  Probes probes = MakeProbes(*family, caller);
  const std::scoped_lock lock(mutex_);
  Track(*family);
  return probes;
}

absl::Status Registry::Commit(const Edit& edit, std::unique_lock<std::mutex>& lock,
                              bool must_save) {
  const auto persists = [](const std::shared_ptr<Probe>& probe) {
    return probe != nullptr && probe->terms.lifetime == v1::LIFETIME_PERSISTENT;
  };
  Probes after;
  bool changes_disk = false;
  for (const auto& [name, probe] : edit) {
    if (probe != nullptr) after.push_back(probe);
    changes_disk |= persists(probe) || (probes_.contains(name) && persists(probes_.at(name)));
  }
  for (const auto& [name, probe] : probes_) {
    if (!edit.contains(name)) after.push_back(probe);
  }
  if (after.size() > kMaxProbes && must_save) {
    return LimitExceeded(fmt::format("that passes the limit of {} probes", kMaxProbes));
  }
  if (changes_disk) {
    internal::ProbesFile file = ToStored(after);
    lock.unlock();
    const absl::Status saved = state_->Save(kProbesFile, file);
    lock.lock();
    if (!saved.ok() && must_save) return saved;
    if (!saved.ok()) spdlog::error("{}", MessageOf(saved));
  }
  for (const auto& [name, probe] : edit) {
    const auto found = probes_.find(name);
    if (found == probes_.end()) {
      if (probe != nullptr) probes_[name] = probe;
    } else if (probe == nullptr) {
      probes_.extract(found).mapped()->removed = true;
    } else {  // streams hold on to the object
      const uint32_t stream_count = found->second->stream_count;
      *found->second = *probe;
      found->second->stream_count = stream_count;
    }
  }
  Notify();
  return absl::OkStatus();
}

void Registry::Tidy() {
  const std::scoped_lock one_edit(edit_mutex_);
  std::unique_lock lock(mutex_);
  Edit edit;
  for (const auto& [name, probe] : probes_) {
    if (probe->terms.expire_wall_ns.value_or(INT64_MAX) <= WallNs()) {
      spdlog::info("the probe {} has expired", Quoted(name));
      edit.emplace(name, nullptr);
    } else if (IsRipe(*probe)) {
      edit.emplace(name, nullptr);
      for (const auto& member : MakeProbes(probe->family, {.user = probe->first.creator()})) {
        member->first.set_owner(probe->first.owner());
        member->terms = probe->terms;
        if (member->name == name || !probes_.contains(member->name)) {
          edit[member->name] = member;
        } else {
          spdlog::warn("{} also matches {}, but that name is taken", Quoted(probe->family->spec()),
                       Quoted(member->name));
        }
      }
    }
  }
  if (!edit.empty()) Commit(edit, lock, false).IgnoreError();
}

void Registry::KeepTidy() {
  pthread_setname_np(pthread_self(), "tracerd-expiry");
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    int64_t due_ns = INT64_MAX;
    for (const auto& [name, probe] : probes_) {
      due_ns = std::min(due_ns, IsRipe(*probe) ? 0 : probe->terms.expire_wall_ns.value_or(due_ns));
    }
    if (due_ns == INT64_MAX) {
      changed_.wait(lock);
    } else if (due_ns > WallNs()) {
      changed_.wait_until(lock,
                          std::chrono::system_clock::time_point(std::chrono::nanoseconds(due_ns)));
    } else {
      lock.unlock();
      Tidy();
      lock.lock();
    }
  }
}

void Registry::RefreshPlaceholders() {
  Probes placeholders;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [name, probe] : probes_) {
      if (probe->placeholder) placeholders.push_back(probe);
    }
  }
  if (placeholders.empty()) return;
  Refresh(placeholders);
  Tidy();
}

void Registry::Refresh(const Probes& probes) {
  std::set<std::shared_ptr<Family>> families;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& probe : probes) families.insert(probe->family);
  }
  follower_.Refresh({families.begin(), families.end()});
}

Probes Registry::Match(const std::string& glob, const Caller& caller) {
  const std::scoped_lock lock(mutex_);
  Probes matches;
  for (const auto& [key, probe] : probes_) {
    if (probe->space != caller.space() && glob.find('/') == std::string::npos) continue;
    const std::optional<std::string> name = probe->NameFor(caller);
    if (name && (glob == *name || GlobMatch(glob, *name))) matches.push_back(probe);
  }
  return matches;
}

std::vector<std::string> Registry::Names(const Caller& caller) {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [key, probe] : probes_) {
    if (auto name = probe->NameFor(caller)) names.push_back(*std::move(name));
  }
  return names;
}

size_t Registry::CountOwned(const std::string& owner) {
  const std::scoped_lock lock(mutex_);
  return std::ranges::count_if(probes_,
                               [&](const auto& one) { return one.second->first.owner() == owner; });
}

v1::ListProbesResponse Registry::List(const v1::ListProbesRequest& request, const Caller& caller) {
  RefreshPlaceholders();
  Probes probes;
  std::unique_lock lock(mutex_);
  for (const auto& [key, probe] : probes_) {
    const std::optional<std::string> name = probe->NameFor(caller);
    const auto matches = [&](const std::string& glob) { return GlobMatch(glob, *name); };
    if (name && (request.globs().empty() || std::ranges::any_of(request.globs(), matches))) {
      probes.push_back(probe);
    }
  }
  lock.unlock();
  Refresh(probes);
  lock.lock();
  v1::ListProbesResponse response;
  for (const auto& probe : probes) *response.add_probes() = probe->Describe();
  return response;
}

}  // namespace tracerd::probes
