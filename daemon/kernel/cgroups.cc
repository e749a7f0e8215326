#include "daemon/kernel/cgroups.h"

#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <functional>

#include "daemon/kernel/containers.h"
#include "lib/base/bytes.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::kernel {
namespace {

namespace fs = std::filesystem;

// How often to read the whole tree when inotify has no more watches to give.
constexpr uint64_t kUnwatchedNs = kNsPerSecond;

// For how long, and how often, the name of a new container or pod is looked for.
constexpr uint64_t kNamingIntervalNs = 200 * kNsPerMs;
constexpr uint64_t kNamingNs = 120 * kNsPerSecond;

bool IsWithin(const std::string& path, const std::string& folder) {
  return (path + "/").starts_with(folder + "/");
}

std::string_view NameOf(std::string_view folder) { return folder.substr(folder.rfind('/') + 1); }

// Visits a folder before it is listed, and then those below it. Nothing if it does not exist.
void Walk(const std::string& top, const std::function<void(const std::string&)>& visit) {
  std::error_code error;
  if (!fs::is_directory(top, error)) return;
  for (std::vector<std::string> pending = {top}; !pending.empty();) {
    const std::string folder = std::move(pending.back());
    pending.pop_back();
    visit(folder);
    for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
      if (entry->is_directory(error)) pending.push_back(entry->path());
    }
  }
}

std::optional<uint64_t> InodeOf(const std::string& folder) {
  struct stat info {};
  return stat(folder.c_str(), &info) == 0 ? std::optional<uint64_t>(info.st_ino) : std::nullopt;
}

bool Matches(const std::string& pattern, std::string_view text) {
  return pattern == text || (IsGlob(pattern) && GlobMatch(pattern, text));
}

bool MatchesAny(const std::vector<std::string>& patterns, std::string_view text) {
  return !text.empty() &&
         std::ranges::any_of(patterns, [&](const auto& one) { return Matches(one, text); });
}

}  // namespace

absl::StatusOr<std::string> PerfCgroupMount() {
  ASSIGN_OR_RETURN(const std::string mounts, ReadFile("/proc/self/mounts"));
  std::string unified;
  for (const std::string_view line : Split(mounts, '\n')) {
    const auto words = Split(line, ' ');  // device, mount point, type, options
    if (words.size() < 4) continue;
    // The controller belongs to the unified hierarchy unless a version 1 hierarchy has taken it.
    if (words[2] == "cgroup" && std::ranges::count(Split(words[3], ','), "perf_event") > 0) {
      return std::string(words[1]);
    }
    if (words[2] == "cgroup2" && unified.empty()) unified = words[1];
  }
  if (!unified.empty()) return unified;
  return FailedPrecondition("NO_CGROUPS", "no cgroup file system with perf_event is mounted");
}

bool IsUnifiedHierarchy(const std::string& mount) {
  struct statfs info {};
  return statfs(mount.c_str(), &info) == 0 && info.f_type == CGROUP2_SUPER_MAGIC;
}

std::map<std::string, uint64_t> ListCgroups(const std::string& top) {
  std::map<std::string, uint64_t> all;
  Walk(top, [&](const std::string& folder) {
    if (const auto inode = InodeOf(folder)) all[folder] = *inode;
  });
  return all;
}

std::optional<std::string> FindCgroupOfTask(const std::string& mount, uint32_t tid, uint64_t id) {
  const std::string text = ReadFile(fmt::format("/proc/{}/cgroup", tid)).value_or("");
  for (const std::string_view line : Split(text, '\n')) {  // NUMBER:CONTROLLERS:PATH
    const std::string folder =
        mount + std::string(line.substr(std::min(line.find('/'), line.size())));
    if (InodeOf(folder) == id) return folder;
  }
  return std::nullopt;
}

absl::StatusOr<std::string> CgroupPattern(std::string_view path, bool wait) {
  ASSIGN_OR_RETURN(const std::string mount, PerfCgroupMount());
  const std::string within = fmt::format("{}/{}", mount, path);
  for (const std::string& candidate : {std::string(path), within}) {
    std::error_code error;
    const std::string folder = fs::canonical(candidate, error);
    if (!error && IsWithin(folder, mount) && fs::is_directory(folder, error)) return folder;
  }
  const std::string whole = IsWithin(std::string(path), mount) ? std::string(path) : within;
  const std::string pattern = (fs::path(whole) / "").lexically_normal().parent_path();
  if ((wait || IsGlob(path)) && IsWithin(pattern, mount)) return pattern;
  return NotFound("UNKNOWN_CGROUP", fmt::format("no cgroup {} under {}\n  --wait accepts one that "
                                                "does not exist yet",
                                                Quoted(path), mount));
}

absl::StatusOr<std::string> UnitPattern(std::string_view unit, bool wait) {
  ASSIGN_OR_RETURN(const std::string mount, PerfCgroupMount());
  const std::string name = fmt::format("{}{}", unit, IsUnitName(unit) ? "" : ".service");
  if (wait || IsGlob(name)) return name;
  std::vector<std::string> units;
  Walk(mount, [&](const std::string& folder) {
    if (IsUnitName(folder)) units.emplace_back(NameOf(folder));
  });
  if (std::ranges::count(units, name) != 0) return name;
  return NotFound("UNKNOWN_UNIT",
                  fmt::format("the unit {} is not running: it has no cgroup{}\n  --wait accepts "
                              "one that starts later",
                              Quoted(name), DidYouMean(name, units)));
}

absl::StatusOr<std::vector<std::string>> ContainerPatterns(const std::string& word, bool wait) {
  ASSIGN_OR_RETURN(const std::string mount, PerfCgroupMount());
  if (IsGlob(word)) return std::vector{word};
  // Kubernetes shows an id as containerd://ID.
  const size_t scheme = word.find("://");
  const std::string start = scheme == std::string::npos ? word : word.substr(scheme + 3);
  if (start.empty()) return InvalidArgument("BAD_TARGET", Quoted(word) + " names no container");
  std::vector<std::string> names;
  std::map<std::string, std::string> by_id;  // the names of those whose id starts so
  for (const auto& [folder, inode] : ListCgroups(mount)) {
    const std::string id = ContainerIdOf(NameOf(folder));
    if (id.empty()) continue;
    names.push_back(ReadContainerName(id).value_or(id));
    if (id.starts_with(start)) by_id[id] = names.back();
  }
  if (by_id.size() == 1 &&
      (start.size() >= kShortIdDigits || std::ranges::count(names, word) == 0)) {
    return std::vector{by_id.begin()->first, by_id.begin()->second};
  }
  if (std::ranges::count(names, word) != 0) return std::vector{word};
  if (by_id.size() > 1) {
    return InvalidArgument("BAD_TARGET",
                           fmt::format("the ids of {} containers start with {}\n  give more digits",
                                       by_id.size(), Quoted(start)));
  }
  if (wait) return std::vector{LooksLikeContainerId(start) ? start + "*" : word};
  return NotFound(
      "UNKNOWN_CONTAINER",
      fmt::format(
          "no running container has the id or name {}{}\n  --wait accepts one that starts later",
          Quoted(word), DidYouMean(word, names)));
}

absl::StatusOr<std::string> PodPattern(const std::string& word, bool wait) {
  if (std::ranges::count(word, '/') != 1 || Split(word, '/').size() != 2) {
    return InvalidArgument(
        "BAD_TARGET",
        Quoted(word) + " is not of the form NAMESPACE/NAME\n  write, for example, 'default/web-*'");
  }
  ASSIGN_OR_RETURN(const std::string mount, PerfCgroupMount());
  if (wait || IsGlob(word)) return word;
  std::vector<std::string> names;
  for (const auto& [folder, inode] : ListCgroups(mount)) {
    const std::string uid = PodUidOf(NameOf(folder));
    if (const auto name = uid.empty() ? std::nullopt : ReadPodName(uid)) names.push_back(*name);
  }
  if (std::ranges::count(names, word) != 0) return word;
  return NotFound(
      "UNKNOWN_POD",
      fmt::format(
          "the pod {} is not running on this node{}\n  --wait accepts one that starts later",
          Quoted(word), DidYouMean(word, names)));
}

std::vector<uint32_t> SampleProcesses(const std::string& folder) {
  constexpr size_t kFromEachEnd = 8;
  std::vector<uint32_t> pids;
  Walk(folder, [&](const std::string& cgroup) {
    const std::string text = ReadFile(cgroup + "/cgroup.procs").value_or("");
    const std::vector<std::string_view> lines = Split(text, '\n');
    for (size_t i = 0; i < lines.size(); ++i) {
      if (i >= kFromEachEnd && i + kFromEachEnd < lines.size()) continue;
      if (const uint32_t pid = ParseInteger<uint32_t>(lines[i]).value_or(0)) pids.push_back(pid);
    }
  });
  return pids;
}

void CgroupTree::Add(const std::string& folder) {
  Walk(folder, [this](const std::string& one) {
    const int watch = inotify_add_watch(fd(), one.c_str(), IN_CREATE | IN_DELETE | IN_MOVE);
    if (watch < 0 && errno != ENOENT) read_all_ns_ = MonotonicNs() + kUnwatchedNs;
    if (watch >= 0) folders_[watch] = one;
    if (const auto inode = InodeOf(one)) nodes_[one] = {*inode, watch};
    if (!ContainerIdOf(NameOf(one)).empty() || !PodUidOf(NameOf(one)).empty()) {
      unnamed_[one] = MonotonicNs() + kNamingNs;
    }
  });
}

void CgroupTree::Erase(const std::string& folder) {
  for (auto node = nodes_.lower_bound(folder);
       node != nodes_.end() && node->first.starts_with(folder);) {
    if (!IsWithin(node->first, folder)) {
      ++node;
      continue;
    }
    // The cgroup file system does not drop the watch of a folder that is removed.
    inotify_rm_watch(fd(), node->second.watch);
    folders_.erase(node->second.watch);
    node = nodes_.erase(node);
  }
}

void CgroupTree::ReadAll() {
  inotify_.Reset(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  nodes_.clear();
  folders_.clear();
  read_all_ns_ = UINT64_MAX;
  ++version_;
  if (const auto mount = PerfCgroupMount(); mount.ok()) Add(*mount);
}

void CgroupTree::ReadNames() {
  std::erase_if(unnamed_, [this](const auto& entry) {
    const auto& [folder, until_ns] = entry;
    const auto node = nodes_.find(folder);
    if (node == nodes_.end()) return true;
    const std::string id = ContainerIdOf(NameOf(folder));
    const auto name = id.empty() ? ReadPodName(PodUidOf(NameOf(folder))) : ReadContainerName(id);
    if (!name) return MonotonicNs() > until_ns;
    node->second.name = *name;
    ++version_;
    return true;
  });
}

void CgroupTree::Refresh() {
  const uint64_t before = version_;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(fd(), buffer.data(), buffer.size())) > 0;) {
    for (ByteCursor cursor(std::string_view(buffer.data(), size)); !cursor.rest().empty();) {
      const auto watch = cursor.Read<int32_t>();
      const auto mask = cursor.Read<uint32_t>();
      cursor.Take(sizeof(uint32_t));  // the cookie
      const std::string_view name = UpToNul(cursor.Take(cursor.Read<uint32_t>()));
      if ((mask & IN_Q_OVERFLOW) != 0) read_all_ns_ = 0;
      if ((mask & IN_ISDIR) == 0 || !folders_.contains(watch)) continue;
      const std::string folder = fmt::format("{}/{}", folders_[watch], name);
      Erase(folder);
      Add(folder);
      ++version_;
    }
  }
  if (MonotonicNs() >= read_all_ns_) ReadAll();
  if (version_ == before && MonotonicNs() < read_names_ns_) return;
  read_names_ns_ = MonotonicNs() + kNamingIntervalNs;
  ReadNames();
}

void CgroupTree::Rest() {
  inotify_.Reset();
  nodes_.clear();
  folders_.clear();
  unnamed_.clear();
  read_all_ns_ = 0;
}

std::map<std::string, uint64_t> CgroupTree::Match(const CgroupPatterns& patterns) const {
  std::map<std::string, uint64_t> all;
  for (const auto& [folder, node] : nodes_) {
    const std::string id = ContainerIdOf(NameOf(folder));
    // A glob would match most ids by chance, so only one that begins with a short id is tried on
    // them.
    const auto names_id = [&](const std::string& pattern) {
      return !id.empty() && pattern.starts_with(id.substr(0, kShortIdDigits)) &&
             Matches(pattern, id);
    };
    if (MatchesAny(patterns.folders, folder) ||
        MatchesAny(id.empty() ? patterns.pods : patterns.containers, node.name) ||
        std::ranges::any_of(patterns.containers, names_id)) {
      all[folder] = node.inode;
    }
  }
  for (const std::string& pattern : patterns.units) {
    std::multimap<ptrdiff_t, std::string> by_depth;
    for (const auto& [folder, node] : nodes_) {
      if (Matches(pattern, NameOf(folder)))
        by_depth.emplace(std::ranges::count(folder, '/'), folder);
    }
    for (const auto& [depth, folder] : by_depth) {
      all[folder] = nodes_.at(folder).inode;
      if (!IsGlob(pattern)) break;  // a system unit wins over a user's or a container's
    }
  }
  // A cgroup covers its descendants, whose hits would otherwise come twice.
  std::erase_if(all, [&](const auto& entry) {
    for (fs::path outer = fs::path(entry.first).parent_path(); outer.has_filename();
         outer = outer.parent_path()) {
      if (all.contains(outer)) return true;
    }
    return false;
  });
  return all;
}

}  // namespace tracerd::kernel
