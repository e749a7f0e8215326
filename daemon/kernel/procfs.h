// What /proc says about processes. A process can go at any moment, so most answers are optional.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/status.h"

namespace tracerd::kernel {

struct TaskStat {
  std::string comm;
  bool exited = false;  // a zombie
  uint32_t parent_pid = 0;
  uint64_t start_ticks = 0;  // with the id, tells this task from any other
};

struct TaskStatus {
  uint32_t pid = 0;
  uint32_t real_uid = 0;
};

std::vector<uint32_t> ListProcesses();
std::vector<uint32_t> ListThreads(uint32_t pid);

// `pids` and all the processes that descend from them.
std::vector<uint32_t> WithDescendants(const std::vector<uint32_t>& pids);

std::optional<TaskStat> ReadTaskStat(uint32_t tid);
std::optional<TaskStatus> ReadTaskStatus(uint32_t tid);
std::optional<std::string> ReadExe(uint32_t pid);

// The arguments, each with its NUL.
std::optional<std::string> ReadCmdline(uint32_t pid);

// Whether any process maps a file with this inode number. Devices are not compared, because
// overlayfs and btrfs give one file several.
bool IsInodeMapped(uint64_t inode);

// Whether the task is in the daemon's namespace of this kind, such as "user".
std::optional<bool> SharesNamespace(uint32_t tid, const std::string& kind);

// Whether the daemon's ids are those that the kernel uses itself.
bool InInitialPidNamespace();

// Our id for the task that the process `viewer` knows as `tid`.
absl::StatusOr<uint32_t> TranslateTid(uint32_t tid, uint32_t viewer);

}  // namespace tracerd::kernel
