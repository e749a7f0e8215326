#include "lib/symbols/files/host.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "lib/base/text.h"

namespace tracerd::symbols {

absl::StatusOr<std::string> ReadAll(int fd, std::string_view name) {
  constexpr size_t kMaxBytes = size_t{256} << 20;
  std::string text;
  char block[65536];
  if (struct stat status{}; fstat(fd, &status) == 0)
    text.reserve(std::min<size_t>(status.st_size, kMaxBytes));
  while (text.size() <= kMaxBytes) {
    const ssize_t count = read(fd, block, sizeof block);
    if (count == 0) return text;
    if (count < 0 && errno != EINTR) return ErrnoError(errno, "cannot read " + Quoted(name));
    if (count > 0) text.append(block, count);
  }
  return LimitExceeded(fmt::format("{} is larger than the limit of 256 MiB", Quoted(name)));
}

absl::StatusOr<std::string> ReadAll(Host& host, const Location& location) {
  ASSIGN_OR_RETURN(const OpenedFile file, host.Open(location));
  return ReadAll(file.fd.get(), location.path);
}

std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string DirectoryOf(std::string_view path) {
  return std::filesystem::path(path).parent_path().string();
}

std::string JoinPath(std::string_view directory, std::string_view path) {
  return (std::filesystem::path(directory) / path).lexically_normal().string();
}

}  // namespace tracerd::symbols
