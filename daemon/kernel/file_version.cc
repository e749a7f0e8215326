#include "daemon/kernel/file_version.h"

#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "lib/base/clock.h"

namespace tracerd::kernel {
namespace {

int64_t ToNs(timespec time) {
  return time.tv_sec * static_cast<int64_t>(kNsPerSecond) + time.tv_nsec;
}

bool IsRemote(int fd) {
  struct statfs info {};
  return fstatfs(fd, &info) == 0 &&
         (info.f_type == NFS_SUPER_MAGIC || info.f_type == CIFS_SUPER_MAGIC ||
          info.f_type == SMB2_SUPER_MAGIC);
}

}  // namespace

FileStamp StampOf(int fd) {
  struct stat info {};
  if (fstat(fd, &info) != 0) return {};
  return {info.st_dev,        info.st_ino,        info.st_size,
          ToNs(info.st_mtim), ToNs(info.st_ctim), info.st_nlink};
}

bool IsOnOverlay(int fd) {
  struct statfs info {};
  return fstatfs(fd, &info) == 0 && info.f_type == OVERLAYFS_SUPER_MAGIC;
}

UniqueFd LookUp(const UniqueFd* root, const std::string& path) {
  if (root == nullptr) return UniqueFd(open(path.c_str(), O_PATH | O_CLOEXEC));
  open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  // A rename anywhere on the machine can fail such a lookup.
  constexpr int kAttempts = 16;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const auto fd = syscall(SYS_openat2, root->get(), path.c_str(), &how, sizeof how);
    if (fd >= 0 || errno != EAGAIN) return UniqueFd(static_cast<int>(fd));
  }
  return {};
}

UniqueFd LookUpPlainly(const UniqueFd* root, const std::string& path) {
  const UniqueFd ours = LookUp(nullptr, "/");
  return LookUp(root != nullptr ? root : &ours, path);
}

absl::StatusOr<std::unique_ptr<ReadLease>> ReadLease::Take(int fd) {
  struct stat info {};
  if (fstat(fd, &info) != 0 || !S_ISREG(info.st_mode)) return nullptr;
  // A lease belongs to an open file, so each gets its own.
  auto file = OpenFile(PathOfFd(fd), O_RDONLY | O_NONBLOCK);
  if (!file.ok()) return nullptr;
  // By default the signal would go to a process with the id of this thread.
  fcntl(file->get(), F_SETOWN, getpid());
  if (fcntl(file->get(), F_SETLEASE, F_RDLCK) == 0) {
    return std::make_unique<ReadLease>(*std::move(file));
  }
  // A network file system gives EAGAIN too, whenever its server has not delegated the file.
  if (errno != EAGAIN || IsRemote(fd)) return nullptr;
  return Error(absl::StatusCode::kUnavailable, "FILE_CHANGING",
               "the file is open for writing\n  try again once its writer has closed it");
}

// A child between fork and exec shares the open file, so closing it would not be enough.
ReadLease::~ReadLease() { fcntl(file_.get(), F_SETLEASE, F_UNLCK); }

bool ReadLease::IsWriterWaiting() const { return fcntl(file_.get(), F_GETLEASE) != F_RDLCK; }

}  // namespace tracerd::kernel
