// Finding the cgroups that perf events can observe.

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace tracerd::kernel {

// Where the hierarchy with the perf_event controller is mounted.
absl::StatusOr<std::string> PerfCgroupMount();

// A folder under that mount point, or a glob over such folders. `path` lies within the hierarchy or
// under its mount point. Fails if it is no glob and does not exist, unless `wait`.
absl::StatusOr<std::string> CgroupPattern(std::string_view path, bool wait);

// The same for the name of a unit's cgroup. A name without a suffix is a service.
absl::StatusOr<std::string> UnitPattern(std::string_view unit, bool wait);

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
  std::map<std::string, uint64_t> Match(const std::vector<std::string>& cgroup_patterns,
                                        const std::vector<std::string>& unit_patterns) const;

 private:
  struct Node {
    uint64_t inode = 0;
    int watch = -1;
  };

  void Add(const std::string& folder);
  void Erase(const std::string& folder);
  void ReadAll();

  UniqueFd inotify_;
  std::map<std::string, Node> nodes_;
  std::map<int, std::string> folders_;  // by watch
  uint64_t version_ = 0;
  uint64_t read_all_ns_ = 0;  // when to do that next
};

}  // namespace tracerd::kernel
