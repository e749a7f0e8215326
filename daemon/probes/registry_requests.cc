// Plans the edits that requests and configurations ask of the registry.

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <set>

#include "daemon/probes/registry.h"
#include "daemon/state/times.h"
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
      const std::string& origin = probe->terms.declared_in;
      return NameTaken(fmt::format(
          "{}both {} and {} would be named {}\n  give each a NAME= of its own",
          origin.empty() ? "" : Printable(origin) + ": ", Quoted(first->second->family->spec()),
          Quoted(probe->family->spec()), Quoted(probe->name)));
    }
  }
  return distinct;
}

absl::Status IsDeclared(const Probe& probe) {
  return FailedPrecondition(
      "DECLARED", fmt::format("the probe {} is declared in {}\n  change it there, and reload",
                              Quoted(probe.name), Printable(probe.terms.declared_in)));
}

// After a restart there is only the path to go by.
absl::Status CheckCanPersist(const resolver::FileName& name) {
  const auto stamp = [&](const UniqueFd* root) {
    return kernel::StampOf(kernel::LookUp(root, name.path).get());
  };
  if (IsUtf8(name.path) && stamp(name.root.get()).SameInode(stamp(nullptr)))
    return absl::OkStatus();
  return InvalidArgument("CANNOT_PERSIST",
                         Quoted(name.path) +
                             " could not be found again without its process\n  give its path with "
                             "-x and no -p, and stream it with --unit or --cgroup");
}

}  // namespace

absl::StatusOr<v1::AddProbesResponse> Preview(const v1::AddProbesRequest& request,
                                              const resolver::Rights& rights,
                                              resolver::Resolver& resolver) {
  RETURN_IF_ERROR(CheckHasSpecs(request));
  v1::AddProbesResponse response;
  for (const std::string& spec : request.specs()) {
    ASSIGN_OR_RETURN(const resolver::Resolution resolution,
                     resolver.Resolve(request.scope(), spec, rights, resolver::Purpose::kDryRun));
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

absl::StatusOr<Probes> Registry::DefineForRequest(const v1::AddProbesRequest& request,
                                                  const Caller& caller) {
  RETURN_IF_ERROR(CheckHasSpecs(request));
  if (request.persist() && state_ == nullptr) {
    return FailedPrecondition("CANNOT_PERSIST", "a private daemon keeps nothing");
  }
  ASSIGN_OR_RETURN(const uint64_t ttl_ns, state::ReadNs(request.ttl(), "the time to live"));
  if (request.has_ttl() && ttl_ns == 0) {
    return InvalidArgument("BAD_REQUEST", "the time to live must be above 0");
  }
  const Patience patience = request.persist() ? Patience::kForMissingFile : Patience::kNone;
  Probes wanted;
  for (const std::string& spec : request.specs()) {
    ASSIGN_OR_RETURN(Probes more, Define(spec, request.scope(), caller, patience));
    if (request.persist() && !request.scope().pids().empty()) {
      const std::shared_ptr<Family> found = more[0]->family;
      if (!found->name().path.empty()) RETURN_IF_ERROR(CheckCanPersist(found->name()));
      ASSIGN_OR_RETURN(more, Define(spec, found->LastingScope(), caller));
    }
    wanted.insert(wanted.end(), more.begin(), more.end());
    if (wanted.size() > kMaxProbes) break;
  }
  Terms terms{request.persist() ? v1::LIFETIME_PERSISTENT : v1::LIFETIME_TRANSIENT};
  if (request.has_ttl()) terms.expire_wall_ns = WallNs() + static_cast<int64_t>(ttl_ns);
  for (const auto& probe : wanted) {
    probe->terms = terms;
    probe->space = caller.space();
    probe->name.insert(0, probe->space);
  }
  Refresh(wanted);  // so that one that waits can say why
  return wanted;
}

absl::StatusOr<v1::Change> Registry::PlanAddition(const std::shared_ptr<Probe>& probe, bool replace,
                                                  const Caller& caller, Edit& edit) const {
  const auto found = probes_.find(probe->name);
  if (found == probes_.end()) {
    edit[probe->name] = probe;
    return v1::CHANGE_ADDED;
  }
  const Probe& old = *found->second;
  const Family& family = *old.family;
  const bool same = family.IsSameAs(*probe->family);
  Terms& terms = probe->terms;
  if (!old.NameFor(caller)) {
    return NameTaken("the name " + Quoted(probe->name) + " is taken\n  choose another NAME=");
  }
  if (!caller.Controls(old.first.owner()) && (same ? terms != Terms() : replace)) {
    return NotOwner("the probe " + Quoted(old.name), old.first.owner());
  }
  replace = replace && caller.Controls(old.first.owner());
  if (old.terms.lifetime == v1::LIFETIME_CONFIGURED) {
    if (!same || terms != Terms()) return IsDeclared(old);
    return v1::CHANGE_UNCHANGED;
  }
  if (!same && !replace) {
    return NameTaken(fmt::format(
        "the name {} is taken by {} in {}\n  use --replace, or give this probe another NAME=",
        Quoted(probe->name), Quoted(family.spec()),
        family.name().path.empty() ? "the kernel" : Printable(family.name().path)));
  }
  // A plain repeat takes neither persistence nor a time to live away from a colleague's probe.
  if (!replace && terms == Terms()) terms = old.terms;
  if (old.terms.lifetime == v1::LIFETIME_PERSISTENT) terms.lifetime = v1::LIFETIME_PERSISTENT;
  if (!same) {
    const resolver::FileName& name = probe->family->name();
    if (terms.lifetime == v1::LIFETIME_PERSISTENT && name.root) {
      RETURN_IF_ERROR(CheckCanPersist(name));
    }
    edit[probe->name] = probe;
    return v1::CHANGE_REPLACED;
  }
  if (terms == old.terms) return v1::CHANGE_UNCHANGED;
  edit[probe->name] = std::make_shared<Probe>(old);
  edit[probe->name]->terms = terms;
  return v1::CHANGE_UPDATED;
}

absl::StatusOr<v1::AddProbesResponse> Registry::Add(const v1::AddProbesRequest& request,
                                                    const Caller& caller) {
  ASSIGN_OR_RETURN(Probes wanted, DefineForRequest(request, caller));
  RefreshPlaceholders();

  const std::scoped_lock one_edit(edit_mutex_);
  size_t owned = CountOwned(caller.owner());
  std::unique_lock lock(mutex_);
  ASSIGN_OR_RETURN(wanted, Distinct(wanted));
  Edit edit;
  v1::AddProbesResponse response;
  for (const auto& probe : wanted) {
    ASSIGN_OR_RETURN(const v1::Change change, PlanAddition(probe, request.replace(), caller, edit));
    response.add_probes()->set_change(change);
    if (change == v1::CHANGE_ADDED) RETURN_IF_ERROR(caller.CheckProbeQuota(++owned));
  }
  RETURN_IF_ERROR(Commit(edit, lock));
  for (int i = 0; i < response.probes_size(); ++i) {
    const Probe& kept = *probes_.at(wanted[i]->name);
    *response.mutable_probes(i)->mutable_probe() = kept.Describe();
    if (!edit.contains(kept.name)) continue;
    spdlog::info("{} set the probe {} to {}", Printable(caller.user), Quoted(kept.name),
                 Quoted(kept.family->spec()));
  }
  return response;
}

absl::StatusOr<v1::RemoveProbesResponse> Registry::Remove(const v1::RemoveProbesRequest& request,
                                                          const Caller& caller) {
  if (request.globs().empty()) {
    return InvalidArgument("NO_PROBE", "no probe was named\n  '*' removes all of them");
  }
  std::unique_lock one_edit(edit_mutex_);
  Edit edit;
  for (const std::string& glob : request.globs()) {
    const Probes matches = Match(glob, caller);
    if (matches.empty() && !request.if_exists()) {
      return NotFound("UNKNOWN_PROBE",
                      fmt::format("no probe {} {}{}", IsGlob(glob) ? "matches" : "is named",
                                  Quoted(glob), DidYouMean(glob, Names(caller))));
    }
    // A glob passes over those that are not the caller's to remove, unless that is all of them.
    const auto spared = [&](const auto& probe) {
      return !probe->terms.declared_in.empty() || !caller.Controls(probe->first.owner());
    };
    if (!matches.empty() && std::ranges::all_of(matches, spared) &&
        !(IsGlob(glob) && request.if_exists())) {
      const Probe& probe = *matches[0];
      return probe.terms.declared_in.empty()
                 ? NotOwner("the probe " + Quoted(probe.name), probe.first.owner())
                 : IsDeclared(probe);
    }
    for (const auto& probe : matches) {
      if (!spared(probe)) edit[probe->name] = nullptr;
    }
  }

  std::unique_lock lock(mutex_);
  v1::RemoveProbesResponse response;
  for (const auto& [name, nothing] : edit) {
    response.add_names(name);
    const uint32_t streams = probes_.at(name)->stream_count;
    if (streams == 0 || request.force()) continue;
    return FailedPrecondition(
        "PROBE_IN_USE",
        fmt::format("the probe {} is in use by {} stream{}\n  see list-streams, or use --force",
                    Quoted(name), streams, streams == 1 ? "" : "s"));
  }
  RETURN_IF_ERROR(Commit(edit, lock));
  for (const std::string& name : response.names()) {
    spdlog::info("removed the probe {}", Quoted(name));
  }
  lock.unlock();
  one_edit.unlock();
  kernel_.reaper.Wait();  // so that the kernel is rid of them when the caller hears of it
  return response;
}

// Copies of the probes that this very declaration has made. They stand even if they are stale.
Probes Registry::Configured(const Declaration& declaration) {
  const auto wanted = Family::CreateWaiting(declaration.spec, declaration.scope, {});
  const std::string scope = declaration.scope.SerializeAsString();
  const std::scoped_lock lock(mutex_);
  Probes probes;
  for (const auto& [name, probe] : probes_) {
    if (wanted.ok() && probe->terms.lifetime == v1::LIFETIME_CONFIGURED &&
        probe->family->canonical_spec() == (*wanted)->canonical_spec() &&
        probe->family->scope().SerializeAsString() == scope) {
      probes.push_back(std::make_shared<Probe>(*probe));
    }
  }
  return probes;
}

absl::StatusOr<Probes> Registry::Prepare(const std::vector<Declaration>& declarations,
                                         Patience patience) {
  Probes all;
  for (const Declaration& declaration : declarations) {
    absl::StatusOr<Probes> probes = Configured(declaration);
    if (probes->empty()) {
      probes = Define(declaration.spec, declaration.scope, {.user = "configuration"}, patience);
    }
    if (!probes.ok()) return WithContext(probes.status(), Printable(declaration.origin));
    for (const auto& probe : *probes) {
      probe->terms = {.lifetime = v1::LIFETIME_CONFIGURED, .declared_in = declaration.origin};
      all.push_back(probe);
    }
  }
  Refresh(all);
  const std::scoped_lock lock(mutex_);
  return Distinct(all);
}

absl::Status Registry::Declare(const Probes& probes, v1::ReloadResponse& report) {
  const std::scoped_lock one_edit(edit_mutex_);
  std::unique_lock lock(mutex_);
  Edit edit;
  for (const auto& probe : probes) {
    const auto old = probes_.find(probe->name);
    edit[probe->name] = probe;
    if (old == probes_.end()) {
      report.add_added("probe " + probe->name);
    } else if (old->second->family->IsSameAs(*probe->family) &&
               old->second->terms.lifetime != v1::LIFETIME_CONFIGURED) {
      probe->family = old->second->family;  // so that its streams notice nothing
      report.add_changed("probe " + probe->name);
    } else if (old->second->family != probe->family) {
      report.add_changed("probe " + probe->name);
    }
    if (const std::string problem = probe->Problem(); !problem.empty()) {
      report.add_notes(ToUtf8(fmt::format("the probe {} waits: {}", Quoted(probe->name), problem)));
    }
  }
  for (const auto& [name, probe] : probes_) {
    if (probe->terms.lifetime != v1::LIFETIME_CONFIGURED || edit.contains(name)) continue;
    edit[name] = nullptr;
    report.add_removed("probe " + name);
  }
  return Commit(edit, lock);
}

}  // namespace tracerd::probes
