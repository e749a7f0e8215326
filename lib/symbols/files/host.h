// What the symbol code needs from outside. It has no privilege and opens nothing itself.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace tracerd::symbols {

struct Location {
  uint32_t root = 0;  // which mount namespace: 0 for the daemon's, or else a target's
  std::string path;   // absolute

  bool operator==(const Location&) const = default;
};

struct OpenedFile {
  UniqueFd fd;
  Location location;  // with symbolic links resolved
};

class Host {
 public:
  virtual ~Host() = default;

  // Opens a regular file for reading.
  virtual absl::StatusOr<OpenedFile> Open(const Location& location) = 0;

  // Fetches a build's debug file from debuginfod or, if `source` is not empty, that source file.
  // Fails with the reason NOT_CONFIGURED if there is no server to ask.
  virtual absl::StatusOr<UniqueFd> Download(std::string_view build_id, std::string_view source) = 0;

  // What was stored under a build id in an earlier run, or "". It may have been damaged since.
  virtual std::string LoadIndex(std::string_view build_id) = 0;
  virtual void StoreIndex(std::string_view build_id, std::string_view bytes) = 0;

  // libdw opens split DWARF by itself. Says to which file those that it opens next belong.
  virtual void SetOwnerOfOpens(const Location& location) = 0;

  // Tells whoever waits what is taking long.
  virtual void Report(std::string_view activity) = 0;
};

// Reads to the end without trusting the file's size, up to 256 MiB.
absl::StatusOr<std::string> ReadAll(int fd, std::string_view name);
absl::StatusOr<std::string> ReadAll(Host& host, const Location& location);

std::string_view BaseName(std::string_view path);
std::string DirectoryOf(std::string_view path);

// `path`, taken from `directory` unless it is absolute, without "." and ".." where they can go.
std::string JoinPath(std::string_view directory, std::string_view path);

}  // namespace tracerd::symbols
