// Telling one version of a file from the next, and keeping it from changing unnoticed.

#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace tracerd::kernel {

// All zeros for a file that is not there.
struct FileStamp {
  uint64_t device = 0;
  uint64_t inode = 0;
  int64_t size = 0;
  int64_t modified_ns = 0;
  int64_t changed_ns = 0;  // also moves with a rename or a chmod, but cannot be set back
  uint64_t links = 0;

  bool operator==(const FileStamp&) const = default;
  bool SameInode(const FileStamp& other) const {
    return device == other.device && inode == other.inode;
  }
};

FileStamp StampOf(int fd);

bool IsOnOverlay(int fd);

// An O_PATH descriptor, which is not valid if there is no such file. `root` is the root directory
// for `path` and its links, or null for ours.
UniqueFd LookUp(const UniqueFd* root, const std::string& path);

// The same, but not through the links of /proc/self, which lead to the daemon's own open files.
UniqueFd LookUpPlainly(const UniqueFd* root, const std::string& path);

// While this lasts, whoever opens the file for writing has to wait, and we get a SIGIO. That is the
// only way to take a breakpoint out before the code under it changes.
class ReadLease {
 public:
  // Fails with UNAVAILABLE if the file is open for writing. Gives null where there are no leases.
  static absl::StatusOr<std::unique_ptr<ReadLease>> Take(int fd);

  explicit ReadLease(UniqueFd file) : file_(std::move(file)) {}
  ~ReadLease();

  bool IsWriterWaiting() const;

 private:
  UniqueFd file_;
};

}  // namespace tracerd::kernel
