#include "lib/base/fd.h"

#include <dirent.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <memory>

namespace tracerd {

absl::StatusOr<UniqueFd> OpenFile(const std::string& path, int flags, int directory) {
  UniqueFd fd(openat(directory, path.c_str(), flags | O_CLOEXEC, 0600));
  if (fd.valid()) return fd;
  const int error = errno;
  return ErrnoError(error, "cannot open " + path);
}

absl::StatusOr<std::string> ReadFile(const std::string& path, int directory) {
  ASSIGN_OR_RETURN(const UniqueFd fd, OpenFile(path, O_RDONLY, directory));
  std::string content;
  char buffer[16384];
  for (;;) {
    const ssize_t count = read(fd.get(), buffer, sizeof buffer);
    if (count == 0) return content;
    if (count > 0) {
      content.append(buffer, count);
    } else if (const int error = errno; error != EINTR) {
      return ErrnoError(error, "cannot read " + path);
    }
  }
}

absl::StatusOr<std::string> ReadLink(const std::string& path, int directory) {
  char buffer[PATH_MAX];
  const ssize_t count = readlinkat(directory, path.c_str(), buffer, sizeof buffer);
  if (count >= 0) return std::string(buffer, count);
  const int error = errno;
  return ErrnoError(error, "cannot read the link " + path);
}

absl::StatusOr<std::vector<std::string>> ListDirectory(const std::string& path, int directory) {
  ASSIGN_OR_RETURN(UniqueFd fd, OpenFile(path, O_RDONLY | O_DIRECTORY, directory));
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(fdopendir(fd.get()), closedir);
  if (!stream) {
    const int error = errno;
    return ErrnoError(error, "cannot list " + path);
  }
  fd.Release();
  std::vector<std::string> names;
  while (const dirent* entry = readdir(stream.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

int WriteAll(int fd, std::string_view data) {
  while (!data.empty()) {
    const ssize_t count = write(fd, data.data(), data.size());
    if (count >= 0) {
      data.remove_prefix(count);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

std::string PathOfFd(int fd) { return "/proc/self/fd/" + std::to_string(fd); }

}  // namespace tracerd
