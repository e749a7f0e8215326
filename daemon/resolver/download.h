// Fetching from debuginfod, in an unprivileged child that lives for one file.

#pragma once

#include <string>
#include <vector>

#include "lib/base/status.h"

namespace tracerd::resolver {

inline constexpr char kDownloadMode[] = "--symbol-download";
inline constexpr unsigned kDownloadTimeS = 1800;

// Where downloads are kept, as a folder that `nobody` may write to but only the child can reach.
class DownloadCache {
 public:
  // With no folder, a temporary one is made when it is needed, and removed with this.
  explicit DownloadCache(std::string folder) : folder_(std::move(folder)) {}
  DownloadCache(const DownloadCache&) = delete;
  ~DownloadCache();

  // The child's environment. Fails with the reason NOT_CONFIGURED without DEBUGINFOD_URLS.
  absl::StatusOr<std::vector<std::string>> Prepare();

 private:
  std::string folder_;
  bool temporary_ = false;
};

// Serves one `download` message, and returns the exit status.
int RunDownloader();

}  // namespace tracerd::resolver
