// Finding the cgroups that perf events can observe.

#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace tracerd::kernel {

// Where the hierarchy with the perf_event controller is mounted.
absl::StatusOr<std::string> PerfCgroupMount();

bool IsUnifiedHierarchy(const std::string& mount);

// The folders in and below `top`, each with its inode, which is the cgroup's id.
std::map<std::string, uint64_t> ListCgroups(const std::string& top);

// The folder of a task's cgroup, if that still is the one with this id.
std::optional<std::string> FindCgroupOfTask(const std::string& mount, uint32_t tid, uint64_t id);

// A folder under that mount point, or a glob over such folders. `path` lies within the hierarchy or
// under its mount point. Fails if it is no glob and does not exist, unless `wait`.
absl::StatusOr<std::string> CgroupPattern(std::string_view path, bool wait);

// The same for the name of a unit's cgroup. A name without a suffix is a service.
absl::StatusOr<std::string> UnitPattern(std::string_view unit, bool wait);

// Globs over containers' ids and names, for a word of --container. A running container's id also
// gives its name, so that the container which replaces it matches too.
absl::StatusOr<std::vector<std::string>> ContainerPatterns(const std::string& word, bool wait);

// A glob over NAMESPACE/NAME.
absl::StatusOr<std::string> PodPattern(const std::string& word, bool wait);

// What those functions gave.
struct CgroupPatterns {
  std::vector<std::string> folders;
  std::vector<std::string> units;
  std::vector<std::string> containers;
  std::vector<std::string> pods;

  auto operator<=>(const CgroupPatterns&) const = default;
};

// Some of the processes of each cgroup in and below `folder`.
std::vector<uint32_t> SampleProcesses(const std::string& folder);

// The machine's cgroups, kept up to date by inotify. Belongs to one thread at a time.
class CgroupTree {
 public:
  // Reads the tree at the first call, and after that what has changed.
  void Refresh();

  // Frees everything until the next Refresh().
  void Rest();

  // Becomes readable when it is time for Refresh(). Negative while it rests.
  int fd() const { return inotify_.get(); }

  // Grows with each change.
  uint64_t version() const { return version_; }

  // The folders that match, none of which lies within another, each with its inode. That changes
  // when a cgroup is made anew, as when its unit restarts.
  std::map<std::string, uint64_t> Match(const CgroupPatterns& patterns) const;

 private:
  struct Node {
    uint64_t inode = 0;
    int watch = -1;
    std::string name;  // of its container or pod
  };

  void Add(const std::string& folder);
  void Erase(const std::string& folder);
  void ReadAll();
  void ReadNames();

  UniqueFd inotify_;
  std::map<std::string, Node> nodes_;
  std::map<int, std::string> folders_;  // by watch
  // A container or a pod can get its name after its cgroup. These are looked up until the time
  // given.
  std::map<std::string, uint64_t> unnamed_;
  uint64_t read_names_ns_ = 0;
  uint64_t version_ = 0;
  uint64_t read_all_ns_ = 0;  // when to do that next
};

}  // namespace tracerd::kernel
