#include "daemon/resolver/broker.h"

#include <elf.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/statfs.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "daemon/kernel/file_version.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/spec/probe_place.h"

namespace tracerd::resolver {
namespace {

using kernel::LookUp;  // which only names a file, since opening a device or a FIFO has effects

constexpr std::string_view kDeleted = " (deleted)";

bool SameFile(const UniqueFd& a, const UniqueFd& b) {
  struct stat first {};
  struct stat second {};
  return fstat(a.get(), &first) == 0 && fstat(b.get(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

bool SameMount(const UniqueFd& a, const UniqueFd& b) {
  struct statx first {};
  struct statx second {};
  return statx(a.get(), "", AT_EMPTY_PATH, STATX_MNT_ID, &first) == 0 &&
         statx(b.get(), "", AT_EMPTY_PATH, STATX_MNT_ID, &second) == 0 &&
         first.stx_mnt_id == second.stx_mnt_id;
}

// The kernel shows the files of a process that has changed its root with that root before them.
std::string WithinRoot(std::string_view path, const UniqueFd* root) {
  if (path.ends_with(kDeleted)) path.remove_suffix(kDeleted.size());
  const std::string prefix = root != nullptr ? ReadLink(PathOfFd(root->get())).value_or("/") : "/";
  if (path.starts_with(prefix + "/")) path.remove_prefix(prefix.size());
  return std::string(path);
}

bool MayBeRead(int fd, const struct stat& status, std::string_view path) {
  struct statfs system {};
  if (fstatfs(fd, &system) != 0) return false;
  if (system.f_type == PROC_SUPER_MAGIC) return path == "/proc/kallsyms";
  if (system.f_type == TRACEFS_MAGIC || system.f_type == DEBUGFS_MAGIC) return false;
  if ((status.st_mode & S_IROTH) != 0 || spec::LooksLikeSource(path.substr(path.rfind('/') + 1))) {
    return true;
  }
  char magic[SELFMAG] = {};
  return pread(fd, magic, SELFMAG, 0) == SELFMAG && std::string_view(magic, SELFMAG) == ELFMAG;
}

// A user's own file system could keep the daemon waiting, and /proc would show the daemon's self.
bool IsOrdinary(int fd) {
  struct statfs system {};
  return fstatfs(fd, &system) == 0 && system.f_type != FUSE_SUPER_MAGIC &&
         system.f_type != PROC_SUPER_MAGIC;
}

// "begin-end perms offset device inode   path" of /proc/PID/maps, if it is a file's code.
std::optional<std::pair<std::string, std::string_view>> ParseMapping(std::string_view line) {
  const std::vector<std::string_view> words = Split(line, ' ');
  const size_t slash = line.find('/');
  if (words.size() < 6 || words[1].find('x') == std::string_view::npos || words[5][0] != '/') {
    return std::nullopt;
  }
  const size_t dash = words[0].find('-');
  const auto number = [](std::string_view hex) {
    return ParseInteger<uint64_t>(hex, 16).value_or(0);
  };
  return std::pair(
      fmt::format("{:x}-{:x}", number(words[0].substr(0, dash)), number(words[0].substr(dash + 1))),
      line.substr(slash));
}

}  // namespace

uint32_t Broker::AddRoot(std::shared_ptr<UniqueFd> root) {
  if (!root) return 0;
  const UniqueFd ours = LookUp(nullptr, "/");
  for (uint32_t i = 0; i < roots_.size(); ++i) {
    const UniqueFd& known = i == 0 ? ours : *roots_[i];
    if (SameFile(known, *root) && SameMount(known, *root)) return i;
  }
  roots_.push_back(std::move(root));
  return roots_.size() - 1;
}

absl::Status Broker::AddTarget(uint32_t pid, internal::TargetFiles& target) {
  if (rights_.confined && !kernel::TaskHandle(pid).IsOpenTo(*rights_.confined)) {
    return kernel::NotOwnTask(pid);
  }
  const kernel::ActingAs acting(rights_.confined);
  const std::string process = fmt::format("/proc/{}", pid);
  auto root = std::make_shared<UniqueFd>(LookUp(nullptr, process + "/root"));
  if (!root->valid()) {
    if (errno != ENOENT && errno != ESRCH) {
      return ErrnoError(errno, fmt::format("cannot look at the files of the process {}", pid));
    }
    return NotFound("NO_SUCH_PROCESS", fmt::format("no process has the id {}", pid));
  }
  target.set_root(AddRoot(root));
  ASSIGN_OR_RETURN(const std::string maps, ReadFile(process + "/maps"));
  const std::string program = ReadLink(process + "/exe").value_or("");
  for (const std::string_view line : Split(maps, '\n')) {
    const auto mapping = ParseMapping(line);
    if (!mapping) continue;
    const auto& [range, shown] = *mapping;
    std::string path = WithinRoot(shown, root.get());
    if (shown.ends_with(kDeleted)) {
      unlinked_.try_emplace({target.root(), path}, fmt::format("{}/map_files/{}", process, range));
    }
    if (shown != program && std::ranges::count(target.libraries(), path) == 0) {
      target.add_libraries(std::move(path));
    }
  }
  target.set_program(WithinRoot(program, root.get()));
  return absl::OkStatus();
}

absl::Status Broker::AddTargets(internal::Question& question) {
  const v1::Scope& scope = question.scope();
  named_ = {scope.file(), scope.program(), scope.vmlinux(), scope.module()};
  for (const uint32_t pid : scope.pids()) RETURN_IF_ERROR(AddTarget(pid, *question.add_targets()));
  return absl::OkStatus();
}

void Broker::SetFile(const FileName& name, internal::Question& question) {
  named_ = {name.path};
  question.mutable_file()->set_root(AddRoot(name.root));
  question.mutable_file()->set_path(name.path);
}

absl::StatusOr<Parcel> Broker::TryOpen(const internal::FileLocation& location) {
  const std::string& path = location.path();
  if (location.root() >= roots_.size() || !path.starts_with('/') || path.size() >= PATH_MAX ||
      path.find('\0') != std::string::npos) {
    return InvalidArgument("BAD_PATH", Quoted(path) + " is not an absolute path");
  }
  const kernel::ActingAs acting(rights_.confined);
  const UniqueFd* root = roots_[location.root()].get();
  const std::string what = "cannot open " + Quoted(path);
  const auto unlinked = unlinked_.find({location.root(), path});
  const UniqueFd found = unlinked != unlinked_.end() ? LookUp(nullptr, unlinked->second)
                         : rights_.confined          ? kernel::LookUpPlainly(root, path)
                                                     : LookUp(root, path);
  struct stat status {};
  if (!found.valid() || fstat(found.get(), &status) != 0) return ErrnoError(errno, what);
  if (!S_ISREG(status.st_mode)) {
    return InvalidArgument(
        "NOT_A_FILE", fmt::format("{} is {}; name a program or library", Quoted(path),
                                  S_ISDIR(status.st_mode) ? "a directory" : "not a regular file"));
  }
  Parcel parcel{.file = UniqueFd(open(PathOfFd(found.get()).c_str(), O_RDONLY | O_CLOEXEC))};
  if (!parcel.file.valid()) return ErrnoError(errno, what);
  const std::string real = WithinRoot(ReadLink(PathOfFd(found.get())).value_or(path), root);
  if (std::ranges::count(named_, path) == 0 && !MayBeRead(parcel.file.get(), status, real)) {
    return ErrnoError(EACCES, what);
  }
  if (rights_.confined && !IsOrdinary(found.get())) return ErrnoError(EACCES, what);
  const auto matches = [&](const std::string& glob) { return GlobMatch(glob, real); };
  if (!rights_.paths.empty() && std::ranges::count(named_, path) != 0 &&
      std::ranges::none_of(rights_.paths, matches)) {
    return Error(absl::StatusCode::kPermissionDenied, "DENIED",
                 fmt::format("{} leads outside the paths that you may probe: {}", Quoted(path),
                             Printable(Join(rights_.paths, ", "))));
  }
  given_.try_emplace({status.st_dev, status.st_ino}, status);
  parcel.message.mutable_opened()->set_root(location.root());
  parcel.message.mutable_opened()->set_path(real);
  return parcel;
}

Parcel Broker::Open(const internal::FileLocation& location) {
  absl::StatusOr<Parcel> opened = TryOpen(location);
  return opened.ok() ? *std::move(opened) : Refusal(opened.status());
}

Parcel Broker::OpenMapped(uint64_t id) {
  const absl::Status refused = NotFound("NO_SUCH_FILE", "that mapped file cannot be read");
  if (mapped_ == nullptr || !mapped_->contains(id)) return Refusal(refused);
  const HeldFile& held = *mapped_->at(id);
  const kernel::ActingAs acting(rights_.confined);
  const int found = held.file.get();
  struct stat status {};
  if (fstat(found, &status) != 0 || !S_ISREG(status.st_mode) ||
      (rights_.confined && !IsOrdinary(found))) {
    return Refusal(refused);
  }
  Parcel parcel{.file = UniqueFd(open(PathOfFd(found).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC))};
  const kernel::FileStamp now = kernel::StampOf(found);
  const bool fits =
      !held.stamp || (now.size == held.stamp->size && now.modified_ns == held.stamp->modified_ns &&
                      MayBeRead(parcel.file.get(), status, ""));
  if (!parcel.file.valid() || !fits) return Refusal(refused);
  last_mapped_ = &held;
  parcel.message.mutable_opened()->set_root(AddRoot(held.root));
  parcel.message.mutable_opened()->set_path(held.path);
  return parcel;
}

absl::StatusOr<FileName> Broker::NameOf(const internal::FileLocation& location) const {
  if (location.root() >= roots_.size() || !location.path().starts_with('/')) {
    return absl::InternalError("the symbol worker named a file that it was not given");
  }
  FileName name{roots_[location.root()], location.path()};
  // Most processes only seem to be elsewhere, as the daemon has a mount namespace of its own.
  if (name.root && SameFile(*name.root, LookUp(nullptr, "/")) &&
      SameFile(LookUp(name.root.get(), name.path), LookUp(nullptr, name.path))) {
    name.root = nullptr;
  }
  return name;
}

absl::StatusOr<UniqueFd> Broker::TakeBack(const UniqueFd& file, std::string_view path) const {
  struct stat now {};
  const auto given =
      fstat(file.get(), &now) == 0 ? given_.find({now.st_dev, now.st_ino}) : given_.end();
  if (given == given_.end()) {
    return absl::InternalError("the symbol worker returned a file that it was not given");
  }
  const struct stat& then = given->second;
  if (now.st_size != then.st_size || now.st_mtim.tv_sec != then.st_mtim.tv_sec ||
      now.st_mtim.tv_nsec != then.st_mtim.tv_nsec) {
    return FailedPrecondition("FILE_CHANGED",
                              Quoted(path) + " changed while it was read; try again");
  }
  return OpenFile(PathOfFd(file.get()), O_RDONLY);
}

}  // namespace tracerd::resolver
