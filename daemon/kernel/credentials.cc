#include "daemon/kernel/credentials.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstdlib>

#include "daemon/kernel/procfs.h"
#include "lib/base/text.h"

namespace tracerd::kernel {
namespace {

using Capabilities = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;

bool Transfer(int call, Capabilities& capabilities) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  return syscall(call, &header, capabilities.data()) == 0;
}

// libc's setgroups() would change every thread. The other two report no failure but by their
// result.
bool SetIds(const Credentials& user) {
  setfsgid(user.gid);
  setfsuid(user.uid);
  return syscall(SYS_setgroups, user.groups.size(), user.groups.data()) == 0 &&
         static_cast<uint32_t>(setfsgid(-1)) == user.gid &&
         static_cast<uint32_t>(setfsuid(-1)) == user.uid;
}

void Insist(bool done) {
  if (done) return;
  spdlog::critical("cannot change the rights of a thread");
  std::abort();
}

std::string Setting(const char* path) { return std::string(Trim(ReadFile(path).value_or("0"))); }

}  // namespace

bool ActingAs::IsPossible() {
  constexpr uint32_t kNeeded = 1U << CAP_SETUID | 1U << CAP_SETGID;
  Capabilities capabilities{};
  return Transfer(SYS_capget, capabilities) && (capabilities[0].effective & kNeeded) == kNeeded;
}

ActingAs::ActingAs(const std::optional<Credentials>& user) {
  if (!user) return;
  own_ = {geteuid(), getegid(), std::vector<uint32_t>(getgroups(0, nullptr))};
  Insist(getgroups(static_cast<int>(own_->groups.size()), own_->groups.data()) >= 0 &&
         Transfer(SYS_capget, capabilities_) && SetIds(*user));
  Capabilities none = capabilities_;
  for (__user_cap_data_struct& part : none) part.effective = 0;
  Insist(Transfer(SYS_capset, none));
}

ActingAs::~ActingAs() {
  if (!own_) return;
  const int error = errno;
  Insist(Transfer(SYS_capset, capabilities_) && SetIds(*own_) &&
         Transfer(SYS_capset, capabilities_));
  errno = error;
}

TaskHandle::TaskHandle(uint32_t tid)
    : folder_(open(fmt::format("/proc/{}", tid).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {}

bool TaskHandle::IsOpenTo(const Credentials& user) const {
  // The kernel lets a process look at itself, and this link is read only by those who may ptrace.
  const std::string status = ReadFile("status", folder_.get()).value_or("");
  if (status.empty() || status.find(fmt::format("\nTgid:\t{}\n", getpid())) != std::string::npos) {
    return false;
  }
  const ActingAs acting(user);
  return ReadLink("exe", folder_.get()).ok();
}

absl::Status NotOwnTask(uint32_t id) {
  return Error(absl::StatusCode::kPermissionDenied, "DENIED",
               fmt::format("{} is no process that you could ptrace", id));
}

bool YamaAllows(uint32_t caller_pid, uint32_t tid) {
  const std::string scope = Setting("/proc/sys/kernel/yama/ptrace_scope");
  if (scope != "1") return scope == "0";
  const auto status = ReadTaskStatus(tid);
  for (uint32_t pid = status ? status->pid : 0; pid != 0;) {
    if (pid == caller_pid) return true;
    const auto stat = ReadTaskStat(pid);
    pid = stat ? stat->parent_pid : 0;
  }
  return false;
}

bool PrivilegeEndsTracing() { return Setting("/proc/sys/fs/suid_dumpable") != "1"; }

}  // namespace tracerd::kernel
