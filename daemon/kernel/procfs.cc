#include "daemon/kernel/procfs.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <map>
#include <set>

#include "lib/base/fd.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::kernel {
namespace {

constexpr uint64_t kInitialPidNamespace = 0xEFFFFFFC;

std::string ReadTaskFile(uint32_t tid, std::string_view name) {
  return ReadFile(fmt::format("/proc/{}/{}", tid, name)).value_or("");
}

std::vector<uint32_t> ListNumbers(const std::string& folder) {
  std::vector<uint32_t> numbers;
  for (const std::string& name : ListDirectory(folder).value_or(std::vector<std::string>())) {
    if (const auto number = ParseInteger<uint32_t>(name)) numbers.push_back(*number);
  }
  return numbers;
}

// The numbers on the line of /proc/TID/status that starts with `key`.
std::vector<uint32_t> StatusNumbers(std::string_view status, std::string_view key) {
  std::vector<uint32_t> numbers;
  for (const std::string_view line : Split(status, '\n')) {
    if (!line.starts_with(key)) continue;
    for (const std::string_view word : Split(line.substr(key.size()), '\t')) {
      numbers.push_back(ParseInteger<uint32_t>(word).value_or(0));
    }
  }
  return numbers;
}

std::optional<uint64_t> NamespaceOf(const std::string& task, const std::string& kind) {
  struct stat info {};
  if (stat(fmt::format("/proc/{}/ns/{}", task, kind).c_str(), &info) != 0) return std::nullopt;
  return info.st_ino;
}

}  // namespace

std::vector<uint32_t> ListProcesses() { return ListNumbers("/proc"); }

std::vector<uint32_t> ListThreads(uint32_t pid) {
  return ListNumbers(fmt::format("/proc/{}/task", pid));
}

std::vector<uint32_t> WithDescendants(const std::vector<uint32_t>& pids) {
  std::multimap<uint32_t, uint32_t> children;
  for (const uint32_t pid : ListProcesses()) {
    if (const auto stat = ReadTaskStat(pid)) children.emplace(stat->parent_pid, pid);
  }
  std::vector<uint32_t> family = pids;
  std::set<uint32_t> seen(pids.begin(), pids.end());
  for (size_t next = 0; next < family.size(); ++next) {
    for (auto [child, end] = children.equal_range(family[next]); child != end; ++child) {
      if (seen.insert(child->second).second) family.push_back(child->second);
    }
  }
  return family;
}

std::optional<TaskStat> ReadTaskStat(uint32_t tid) {
  // Unlike /proc/TID/stat, this one does not add up the whole process.
  const std::string text = ReadTaskFile(tid, fmt::format("task/{}/stat", tid));
  const size_t open = text.find('(');
  const size_t close = text.rfind(')');  // the name may hold anything
  if (open == std::string::npos || close == std::string::npos) return std::nullopt;
  const auto words = Split(std::string_view(text).substr(close + 1), ' ');
  if (words.size() < 20) return std::nullopt;
  return TaskStat{.comm = text.substr(open + 1, close - open - 1),
                  .exited = words[0] == "Z" || words[0] == "X",
                  .parent_pid = ParseInteger<uint32_t>(words[1]).value_or(0),
                  .start_ticks = ParseInteger<uint64_t>(words[19]).value_or(0)};
}

std::optional<TaskStatus> ReadTaskStatus(uint32_t tid) {
  const std::string text = ReadTaskFile(tid, "status");
  const std::vector<uint32_t> pid = StatusNumbers(text, "Tgid:");
  const std::vector<uint32_t> uids = StatusNumbers(text, "Uid:");
  if (pid.empty() || uids.empty()) return std::nullopt;
  return TaskStatus{.pid = pid[0], .real_uid = uids[0]};
}

std::optional<std::string> ReadExe(uint32_t pid) {
  auto path = ReadLink(fmt::format("/proc/{}/exe", pid));
  if (!path.ok()) return std::nullopt;
  return *std::move(path);
}

std::optional<std::string> ReadCmdline(uint32_t pid) {
  std::string text = ReadTaskFile(pid, "cmdline");
  if (text.empty()) return std::nullopt;
  if (text.back() != '\0') text.push_back('\0');
  return text;
}

bool IsInodeMapped(uint64_t inode) {
  const std::string column = fmt::format(" {} ", inode);
  for (const uint32_t pid : ListProcesses()) {
    if (ReadTaskFile(pid, "maps").find(column) != std::string::npos) return true;
  }
  return false;
}

std::optional<bool> SharesNamespace(uint32_t tid, const std::string& kind) {
  const std::optional<uint64_t> theirs = NamespaceOf(std::to_string(tid), kind);
  if (!theirs) return std::nullopt;
  return theirs == NamespaceOf("self", kind);
}

bool InInitialPidNamespace() { return NamespaceOf("self", "pid") == kInitialPidNamespace; }

absl::StatusOr<uint32_t> TranslateTid(uint32_t tid, uint32_t viewer) {
  if (viewer == 0) {
    return FailedPrecondition(
        "FOREIGN_PID_NAMESPACE",
        "the daemon cannot see the caller's processes from its pid namespace");
  }
  if (SharesNamespace(viewer, "pid").value_or(true)) return tid;
  const std::optional<uint64_t> view = NamespaceOf(std::to_string(viewer), "pid");
  for (const uint32_t pid : ListProcesses()) {
    if (NamespaceOf(std::to_string(pid), "pid") != view) continue;
    for (const uint32_t ours : ListThreads(pid)) {
      const std::vector<uint32_t> ids = StatusNumbers(ReadTaskFile(ours, "status"), "NSpid:");
      if (!ids.empty() && ids.back() == tid) return ours;
    }
  }
  return NotFound("NO_SUCH_PROCESS", fmt::format("no process {} in the caller's namespace", tid));
}

}  // namespace tracerd::kernel
