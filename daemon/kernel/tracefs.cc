#include "daemon/kernel/tracefs.h"

#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::kernel {
namespace {

constexpr const char* kMountPoint = "/sys/kernel/tracing";
constexpr const char* kDefinitions = "dynamic_events";

UniqueFd OpenMachineMount() {
  UniqueFd root(open(kMountPoint, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct statfs info {};
  const bool usable = root.valid() && fstatfs(root.get(), &info) == 0 &&
                      info.f_type == TRACEFS_MAGIC &&
                      faccessat(root.get(), kDefinitions, W_OK, AT_EACCESS) == 0;
  return usable ? std::move(root) : UniqueFd();
}

absl::Status MountError(int error) {
  if (error == EPERM && geteuid() == 0) {
    return Error(absl::StatusCode::kPermissionDenied, "MISSING_PRIVILEGE",
                 fmt::format("no permission to use tracefs: {} is not a writable mount of it, and "
                             "this process may not mount one\n"
                             "  start sys-kernel-tracing.mount, or grant CAP_SYS_ADMIN",
                             kMountPoint));
  }
  if (error == EPERM || error == EACCES) {
    return Error(absl::StatusCode::kPermissionDenied, "MISSING_PRIVILEGE",
                 "no permission to use tracefs: tracing needs root\n  run it again with sudo");
  }
  return ErrnoError(error, "cannot mount tracefs, which needs a kernel with CONFIG_TRACING");
}

}  // namespace

absl::StatusOr<Tracefs> Tracefs::Open() {
  if (UniqueFd root = OpenMachineMount(); root.valid()) {
    return Tracefs(std::move(root), kMountPoint);
  }
  const UniqueFd context(fsopen("tracefs", FSOPEN_CLOEXEC));
  if (!context.valid() || fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0) {
    return MountError(errno);
  }
  UniqueFd root(fsmount(context.get(), FSMOUNT_CLOEXEC, 0));
  if (!root.valid()) return MountError(errno);
  return Tracefs(std::move(root), "mounted in a namespace of the daemon's own");
}

bool Tracefs::HasFile(const std::string& path) const {
  return faccessat(root_.get(), path.c_str(), F_OK, 0) == 0;
}

absl::StatusOr<UniqueFd> Tracefs::OpenDefinitions() const {
  // O_TRUNC would delete the probes of every tool on the machine.
  return OpenFile(kDefinitions, O_WRONLY | O_APPEND, root_.get());
}

absl::StatusOr<std::vector<std::string>> Tracefs::ListDynamicEvents() const {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(kDefinitions, root_.get()));
  std::vector<std::string> events;
  for (const std::string_view line : Split(text, '\n')) {
    const std::string_view head = line.substr(0, line.find(' '));  // "p:GROUP/NAME"
    events.emplace_back(head.substr(head.find(':') + 1));
  }
  std::ranges::sort(events);
  events.erase(std::unique(events.begin(), events.end()), events.end());
  return events;
}

absl::StatusOr<std::vector<std::string>> Tracefs::ListEvents() const {
  ASSIGN_OR_RETURN(const std::string text, ReadFile("available_events", root_.get()));
  const std::vector<std::string_view> lines = Split(text, '\n');
  std::vector<std::string> events(lines.begin(), lines.end());
  std::ranges::sort(events);
  return events;
}

absl::StatusOr<tracefs::Format> Tracefs::ReadFormat(std::string_view system,
                                                    std::string_view name) const {
  ASSIGN_OR_RETURN(const std::string text,
                   ReadFile(fmt::format("events/{}/{}/format", system, name), root_.get()));
  return tracefs::ParseFormat(text);
}

std::string Tracefs::LoggedError(std::string_view needle) const {
  // An entry is "[time] origin: error: TEXT", and then a line with the command.
  constexpr std::string_view kMark = "error: ";
  const std::string log = ReadFile("error_log", root_.get()).value_or("");
  const size_t command = log.rfind(needle);
  const size_t mark = command == std::string::npos ? command : log.rfind(kMark, command);
  if (mark == std::string::npos) return "";
  const size_t start = mark + kMark.size();
  return log.substr(start, log.find('\n', start) - start);
}

std::map<std::string, uint64_t> Tracefs::KprobeMisses() const {
  const std::string text = ReadFile("kprobe_profile", root_.get()).value_or("");
  std::map<std::string, uint64_t> misses;
  for (const std::string_view line : Split(text, '\n')) {
    const std::vector<std::string_view> words = Split(line, ' ');  // name, hits, misses
    if (words.size() != 3) continue;
    misses[std::string(words[0])] += ParseInteger<uint64_t>(words[2]).value_or(0);
  }
  return misses;
}

}  // namespace tracerd::kernel
