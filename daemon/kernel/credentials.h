// Doing things with a local user's rights, so that the kernel decides what that user may see.

#pragma once

#include <linux/capability.h>

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <vector>

#include "lib/base/fd.h"

namespace tracerd::kernel {

struct Credentials {
  uint32_t uid = 0;
  uint32_t gid = 0;
  std::vector<uint32_t> groups;

  auto operator<=>(const Credentials&) const = default;
};

// While it lasts, this thread opens files as that user, with no capability. With nobody, it does
// nothing. If the thread cannot change its rights, the daemon aborts rather than go on with its
// own.
class ActingAs {
 public:
  explicit ActingAs(const std::optional<Credentials>& user);
  ActingAs(const ActingAs&) = delete;
  ActingAs& operator=(const ActingAs&) = delete;
  ~ActingAs();

  // Whether this process has the capabilities that it takes.
  static bool IsPossible();

 private:
  std::optional<Credentials> own_;
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> capabilities_{};
};

// One task, and never a later one with the same id.
class TaskHandle {
 public:
  explicit TaskHandle(uint32_t tid);

  // Whether it still runs, and the kernel would let this user read its memory. Yama is left aside.
  bool IsOpenTo(const Credentials& user) const;

 private:
  UniqueFd folder_;
};

// Says the same of a task that does not exist and of another user's.
absl::Status NotOwnTask(uint32_t id);

// Whether Yama lets the process `caller_pid` attach to the task.
bool YamaAllows(uint32_t caller_pid, uint32_t tid);

// Whether the kernel takes a task's perf events away when it gains privilege by an exec.
bool PrivilegeEndsTracing();

}  // namespace tracerd::kernel
