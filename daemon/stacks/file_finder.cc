#include "daemon/stacks/file_finder.h"

#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>

#include "absl/hash/hash.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::stacks {
namespace {

using kernel::FileStamp;
using kernel::LookUp;

// Each takes a descriptor.
constexpr size_t kMaxFiles = 8192;
constexpr size_t kMaxOtherRoots = 32;

// The time of a mapping is worked out from another clock.
constexpr auto kClockSlackNs = static_cast<int64_t>(kNsPerMs);

template <typename... Parts>
uint64_t IdOf(const Parts&... parts) {
  return absl::Hash<std::tuple<Parts...>>()(std::tuple(parts...)) | 1;
}

// Overlayfs and btrfs give a file another device than its mapping has, and overlayfs may use the
// inode number's high bits.
bool IsSighted(int fd, const Sighting& sighting) {
  const FileStamp stamp = kernel::StampOf(fd);
  if (stamp.inode == sighting.inode && stamp.device == sighting.device) return true;
  struct statfs system {};
  return static_cast<uint32_t>(stamp.inode ^ sighting.inode) == 0 && fstatfs(fd, &system) == 0 &&
         (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC);
}

// A rename or an unlink moves only the change time. A file that took over the inode's number may
// have any modification time, but was born later.
bool IsNewer(int fd, const FileStamp& stamp, int64_t wall_ns) {
  wall_ns += kClockSlackNs;
  if (stamp.changed_ns <= wall_ns) return false;
  struct statx status {};
  const bool knows_birth = statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) == 0 &&
                           (status.stx_mask & STATX_BTIME) != 0;
  const int64_t born_ns =
      status.stx_btime.tv_sec * int64_t{kNsPerSecond} + status.stx_btime.tv_nsec;
  // A time in the future is that of a server whose clock is ahead.
  const auto is_since = [&](int64_t time_ns) { return time_ns > wall_ns && time_ns <= WallNs(); };
  return is_since(stamp.modified_ns) || (knows_birth && is_since(born_ns));
}

std::optional<uint32_t> LastNumberOf(std::string_view status, std::string_view key) {
  const size_t start = status.find(key);
  if (start == std::string_view::npos) return std::nullopt;
  const std::string_view line = status.substr(start, status.find('\n', start + 1) - start);
  return ParseInteger<uint32_t>(line.substr(line.rfind('\t') + 1), 10);
}

}  // namespace

FileFinder::Root FileFinder::RootOf(uint32_t pid) {
  if (pid == 0) return nullptr;
  UniqueFd folder = LookUp(nullptr, fmt::format("/proc/{}/root", pid));
  struct statx status {};
  if (statx(folder.get(), "", AT_EMPTY_PATH, STATX_MNT_ID | STATX_INO, &status) != 0)
    return nullptr;
  const std::scoped_lock lock(mutex_);
  std::weak_ptr<UniqueFd>& known = roots_[{status.stx_mnt_id, status.stx_ino}];
  if (Root root = known.lock()) return root;
  Root root = std::make_shared<UniqueFd>(std::move(folder));
  known = root;
  std::erase_if(roots_, [](const auto& one) { return one.second.expired(); });
  return root;
}

// Where a process that has gone may have been. The daemon's own root is among them, as null.
std::vector<FileFinder::Root> FileFinder::OtherRoots(const Lineage& lineage) {
  std::vector<Root> roots;
  for (size_t i = 1; i < lineage.size(); ++i) {
    if (Root root = RootOf(lineage[i])) roots.push_back(std::move(root));
  }
  roots.emplace_back();
  const std::scoped_lock lock(mutex_);
  for (auto known = roots_.rbegin(); known != roots_.rend(); ++known) {
    Root root = roots.size() < kMaxOtherRoots ? known->second.lock() : nullptr;
    if (root != nullptr) roots.push_back(std::move(root));
  }
  return roots;
}

HeldFile FileFinder::Find(const Sighting& sighting) {
  const kernel::ActingAs acting(viewer_);
  const uint32_t pid = sighting.lineage[0];
  const Root root = RootOf(pid);
  if (root == nullptr) return Search(sighting);
  UniqueFd file = LookUp(
      nullptr, fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, sighting.start, sighting.end));
  if (!IsSighted(file.get(), sighting)) file = LookUp(root.get(), sighting.path);
  if (!IsSighted(file.get(), sighting)) file = LookUp(nullptr, fmt::format("/proc/{}/exe", pid));
  return IsSighted(file.get(), sighting) ? Hold(std::move(file), root, sighting) : Search(sighting);
}

HeldFile FileFinder::Search(const Sighting& sighting) {
  std::unique_lock lock(mutex_);
  const auto found = files_.find({sighting.device, sighting.inode, sighting.path});
  const HeldFile known = found != files_.end() ? found->second.lock() : nullptr;
  const std::vector<std::weak_ptr<UniqueFd>> considered = considered_;
  lock.unlock();
  if (known != nullptr) {
    return Hold(LookUp(nullptr, PathOfFd(known->file.get())), known->root, sighting);
  }
  for (const Root& root : OtherRoots(sighting.lineage)) {
    UniqueFd file = kernel::LookUpPlainly(root.get(), sighting.path);
    if (IsSighted(file.get(), sighting)) return Hold(std::move(file), root, sighting);
  }
  for (const std::weak_ptr<UniqueFd>& weak : considered) {
    const std::shared_ptr<UniqueFd> file = weak.lock();
    if (file == nullptr || !IsSighted(file->get(), sighting)) continue;
    return Hold(LookUp(nullptr, PathOfFd(file->get())), nullptr, sighting);
  }
  return nullptr;
}

void FileFinder::Consider(const std::shared_ptr<UniqueFd>& file) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(considered_, [](const auto& one) { return one.expired(); });
  considered_.push_back(file);
}

HeldFile FileFinder::Hold(UniqueFd file, Root root, const Sighting& sighting) {
  const FileStamp stamp = kernel::StampOf(file.get());
  if (!file.valid() || IsNewer(file.get(), stamp, sighting.wall_ns)) return nullptr;
  const uint64_t id =
      IdOf(stamp.device, stamp.inode, stamp.size, stamp.modified_ns, stamp.changed_ns);
  HeldFile known;  // so that it is not closed under the lock
  const std::scoped_lock lock(mutex_);
  if (files_.size() >= kMaxFiles) {
    std::erase_if(files_, [](const auto& one) { return one.second.expired(); });
  }
  const FileKey key(sighting.device, sighting.inode, sighting.path);
  if (files_.size() >= kMaxFiles && !files_.contains(key)) return nullptr;
  known = files_[key].lock();
  if (known != nullptr && known->id == id) return known;
  const auto held = std::make_shared<const resolver::HeldFile>(
      resolver::HeldFile{id, std::move(file), std::move(root), sighting.path, stamp});
  files_[key] = held;
  return held;
}

JitHome FileFinder::JitHomeOf(const Lineage& lineage) {
  const kernel::ActingAs acting(viewer_);
  JitHome home;
  // An ancestor that is still there most likely has the same root and user.
  for (const uint32_t pid : lineage) {
    const std::string status = ReadFile(fmt::format("/proc/{}/status", pid)).value_or("");
    home = {RootOf(pid), lineage[0], LastNumberOf(status, "\nUid:").value_or(0)};
    if (home.root == nullptr) continue;
    if (pid == lineage[0]) home.pid = LastNumberOf(status, "\nNStgid:").value_or(pid);
    break;
  }
  return home;
}

HeldFile FileFinder::FindJitMap(const JitHome& home) const {
  const kernel::ActingAs acting(viewer_);
  const std::string name = fmt::format("perf-{}.map", home.pid);
  const UniqueFd folder = kernel::LookUpPlainly(home.root.get(), "/tmp");
  UniqueFd file(openat(folder.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  // Anyone can put a file into /tmp.
  struct stat status {};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink != 1 ||
      (status.st_uid != home.uid && status.st_uid != 0)) {
    return nullptr;
  }
  const uint64_t id = IdOf(status.st_dev, status.st_ino, home.pid);
  return std::make_shared<const resolver::HeldFile>(
      resolver::HeldFile{id, std::move(file), home.root, "/tmp/" + name, std::nullopt});
}

}  // namespace tracerd::stacks
