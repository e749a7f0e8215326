#include "daemon/resolver/download.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "daemon/resolver/channel.h"
#include "daemon/resolver/sandbox.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::resolver {
namespace {

constexpr char kFolderVariable[] = "TRACERD_DOWNLOADS";
constexpr std::string_view kPassedOn[] = {
    "DEBUGINFOD_", "http_proxy=", "https_proxy=", "HTTPS_PROXY=", "no_proxy=", "NO_PROXY="};

int ReportProgress(debuginfod_client* /*client*/, long done, long total) {
  Parcel report;
  report.message.set_activity(total > 0 ? fmt::format("downloading debug data: {} of {}",
                                                      FormatSize(done), FormatSize(total))
                                        : "asking debuginfod for debug data");
  return Send(kChildSocket, report, kNoDeadline).ok() ? 0 : 1;
}

// The library is loaded only here, so that the daemon holds no HTTP client.
absl::StatusOr<UniqueFd> Fetch(const internal::Download& wanted) {
  const char* folder = secure_getenv(kFolderVariable);
  if (folder == nullptr || chdir(folder) != 0) return ErrnoError(errno, "cannot keep downloads");
  RETURN_IF_ERROR(DropPrivilege());
  void* library = dlopen("libdebuginfod.so.1", RTLD_NOW);
  if (library == nullptr) {
    return FailedPrecondition("NO_DEBUG_DATA", "debuginfod needs the package libdebuginfod1");
  }
#define FROM_LIBRARY(name) reinterpret_cast<decltype(&(name))>(dlsym(library, #name))
  debuginfod_client* client = FROM_LIBRARY(debuginfod_begin)();
  if (client == nullptr) return ErrnoError(ENOMEM, "cannot ask debuginfod");
  FROM_LIBRARY(debuginfod_set_progressfn)(client, ReportProgress);
  const auto* id = reinterpret_cast<const unsigned char*>(wanted.build_id().c_str());
  const int fd =
      wanted.source().empty()
          ? FROM_LIBRARY(debuginfod_find_debuginfo)(client, id, 0, nullptr)
          : FROM_LIBRARY(debuginfod_find_source)(client, id, 0, wanted.source().c_str(), nullptr);
#undef FROM_LIBRARY
  if (fd == -ENOENT) return NotFound("NO_DEBUG_DATA", "debuginfod does not have it");
  if (fd < 0) return ErrnoError(-fd, "debuginfod failed");
  // One that was just downloaded is open for writing too.
  const UniqueFd downloaded(fd);
  return OpenFile(PathOfFd(fd), O_RDONLY);
}

}  // namespace

DownloadCache::~DownloadCache() {
  std::error_code ignored;
  if (temporary_) std::filesystem::remove_all(folder_, ignored);
}

absl::StatusOr<std::vector<std::string>> DownloadCache::Prepare() {
  const char* servers = secure_getenv("DEBUGINFOD_URLS");
  if (servers == nullptr || Trim(servers).empty()) {
    return FailedPrecondition("NOT_CONFIGURED", "DEBUGINFOD_URLS is not set");
  }
  if (folder_.empty()) {
    std::string pattern = "/tmp/tracerd-downloads-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) return ErrnoError(errno, "cannot keep downloads");
    folder_ = pattern;
    temporary_ = true;
  }
  // The outer folder keeps other processes of `nobody` away from the inner one.
  const std::string outer = folder_ + "/downloads";
  const std::string inner = outer + "/debuginfod";
  std::error_code ignored;
  std::filesystem::create_directories(folder_, ignored);
  for (const std::string& each : {outer, inner}) {
    if (mkdir(each.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
      return ErrnoError(errno, "cannot create " + Quoted(each));
    }
  }
  if (geteuid() == 0 && lchown(inner.c_str(), kNobody, kNobody) != 0) {
    return ErrnoError(errno, "cannot hand over " + Quoted(inner));
  }
  // Of two variables with one name, the first counts.
  std::vector<std::string> environment = {fmt::format("{}={}", kFolderVariable, inner),
                                          "DEBUGINFOD_CACHE_PATH=./cache"};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    for (const std::string_view prefix : kPassedOn) {
      if (std::string_view(*variable).starts_with(prefix)) environment.emplace_back(*variable);
    }
  }
  return environment;
}

int RunDownloader() {
  alarm(kDownloadTimeS);
  const absl::StatusOr<Parcel> asked = Receive(kChildSocket, kNoDeadline);
  if (!asked.ok()) return 1;
  absl::StatusOr<UniqueFd> file = Fetch(asked->message.download());
  Parcel reply = file.ok() ? Parcel{.file = *std::move(file)} : Refusal(file.status());
  if (reply.file.valid()) reply.message.mutable_opened();
  return Send(kChildSocket, reply, kNoDeadline).ok() ? 0 : 1;
}

}  // namespace tracerd::resolver
