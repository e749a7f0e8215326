#include "daemon/subscriptions/roots.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "daemon/kernel/cgroups.h"
#include "daemon/subscriptions/catalog.h"
#include "lib/base/clock.h"

namespace tracerd::subscriptions {
namespace {

using probes::Family;

// A probe that was placed through a process's root stays there.
bool CanRoam(const Event& event) {
  return event.probe != nullptr && !event.probe->family->name().path.empty() &&
         event.probe->family->name().root == nullptr;
}

kernel::FileStamp StampAt(const UniqueFd* root, const std::string& path) {
  return kernel::StampOf(kernel::LookUp(root, path).get());
}

}  // namespace

std::map<Roots::RootId, Roots::Root> Roots::Survey(const capture::Target& target) {
  std::map<RootId, Root> roots;
  for (const auto& [folder, inode] : target.cgroups) {
    for (const uint32_t pid : kernel::SampleProcesses(folder)) {
      auto fd = OpenFile(fmt::format("/proc/{}/root", pid), O_PATH | O_DIRECTORY);
      struct statx info {};
      if (!fd.ok() || statx(fd->get(), "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &info) != 0) {
        continue;
      }
      Root& root = roots[{info.stx_mnt_id, info.stx_dev_minor, info.stx_ino}];
      if (root.fd == nullptr) root.fd = std::make_shared<UniqueFd>(*std::move(fd));
      root.pids.push_back(pid);
    }
  }
  return roots;
}

absl::StatusOr<probes::Probes> Roots::Define(const std::string& spec, const v1::Scope& scope,
                                             const probes::Caller& caller,
                                             const capture::Target& target) {
  if (!scope.pids().empty() || !scope.vmlinux().empty() || !scope.module().empty()) {
    return registry_.Define(spec, scope, caller);
  }
  std::optional<absl::Status> failure;
  for (const auto& [id, root] : Survey(target)) {
    if (scope.file().starts_with('/') && StampAt(root.fd.get(), scope.file()).inode == 0) continue;
    v1::Scope there = scope;
    there.mutable_pids()->Add(root.pids.begin(), root.pids.end());
    auto found = registry_.Define(spec, there, caller);
    if (!found.ok()) {
      if (!failure && ReasonOf(found.status()) != "NO_SUCH_PROCESS") failure = found.status();
      continue;
    }
    const std::shared_ptr<Family> abroad = found->front()->family;
    const resolver::FileName& name = abroad->name();
    if (name.root == nullptr || name.path.empty()) return found;
    if (StampAt(name.root.get(), name.path).SameInode(StampAt(nullptr, name.path))) {
      return registry_.Define(spec, abroad->LastingScope(), caller);
    }
    ASSIGN_OR_RETURN(const auto home,
                     Family::CreateWaiting(spec, abroad->LastingScope(), caller.rights));
    const std::scoped_lock lock(registry_.mutex());
    registry_.Track(home);
    spreads_[home].abroad[id] = abroad;
    for (const auto& probe : *found) probe->family = home;
    return found;
  }
  if (failure) return *failure;
  // A file that is nowhere yet may come with the target.
  const bool named = probes::HasFixedName(spec);
  return registry_.Define(spec, scope, caller,
                          named && target.cgroups.empty() ? probes::Patience::kForMissingFile
                                                          : probes::Patience::kNone);
}

Roots::Spread Roots::SpreadOf(const std::shared_ptr<Family>& home,
                              const std::map<RootId, Root>& roots) {
  const std::string& path = home->name().path;
  const kernel::FileStamp ours = StampAt(nullptr, path);
  const Spread& before = spreads_[home];
  Spread spread;
  for (const auto& [id, root] : roots) {
    if (const auto known = before.abroad.find(id); known != before.abroad.end()) {
      spread.abroad.insert(*known);
      continue;
    }
    const kernel::FileStamp theirs = StampAt(root.fd.get(), path);
    if (theirs.inode == 0) continue;
    if (theirs.SameInode(ours) || theirs.SameInode(StampAt(nullptr, path))) {
      spread.at_home = true;
    } else if (auto family = Family::CreateWaiting(home->spec(), home->LastingScope(),
                                                   home->rights(), root.fd);
               family.ok()) {
      if (surveyed_wall_ns_ != 0) (*family)->MissedSince(surveyed_wall_ns_);
      registry_.Track(spread.abroad[id] = *std::move(family));
    }
  }
  // A process that is about to start most likely runs our own file.
  spread.at_home |= spread.abroad.empty();
  return spread;
}

bool Roots::Update(std::vector<Event>& events, const capture::Target& target) {
  if (spreads_.empty() && std::ranges::none_of(events, CanRoam)) return false;
  const int64_t wall_ns = WallNs();
  const std::map<RootId, Root> roots = Survey(target);
  std::map<std::shared_ptr<Family>, Spread> spreads;
  for (Event& event : events) {
    event.copies.clear();
    event.at_home = true;
    if (!CanRoam(event)) continue;
    const auto [entry, fresh] = spreads.try_emplace(event.probe->family);
    if (fresh) entry->second = SpreadOf(event.probe->family, roots);
    event.at_home = entry->second.at_home;
    for (const auto& [id, family] : entry->second.abroad) {
      event.copies.push_back(std::make_shared<probes::Probe>(*event.probe));
      event.copies.back()->family = family;
    }
  }
  surveyed_wall_ns_ = wall_ns;
  return std::exchange(spreads_, spreads) != spreads;
}

}  // namespace tracerd::subscriptions
