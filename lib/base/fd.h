// Owned file descriptors, and whole-file reads and writes.

#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/base/status.h"

namespace tracerd {

class UniqueFd {
 public:
  UniqueFd() = default;
  explicit UniqueFd(int fd) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(other.Release()) {}
  UniqueFd& operator=(UniqueFd&& other) noexcept {
    Reset(other.Release());
    return *this;
  }
  ~UniqueFd() { Reset(); }

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }
  int Release() { return std::exchange(fd_, -1); }
  void Reset(int fd = -1) {
    if (fd_ >= 0) close(fd_);
    fd_ = fd;
  }

 private:
  int fd_ = -1;
};

// Always adds O_CLOEXEC. A relative `path` starts at `directory`.
absl::StatusOr<UniqueFd> OpenFile(const std::string& path, int flags, int directory = AT_FDCWD);

// Reads to the end without trusting the file's size, so it also suits /proc and tracefs.
absl::StatusOr<std::string> ReadFile(const std::string& path, int directory = AT_FDCWD);

absl::StatusOr<std::string> ReadLink(const std::string& path, int directory = AT_FDCWD);

// The names in a directory, without "." and "..", sorted.
absl::StatusOr<std::vector<std::string>> ListDirectory(const std::string& path,
                                                       int directory = AT_FDCWD);

// Writes all of `data`. Returns 0 or an errno.
int WriteAll(int fd, std::string_view data);

// "/proc/self/fd/N", which names the very file that `fd` has open.
std::string PathOfFd(int fd);

}  // namespace tracerd
