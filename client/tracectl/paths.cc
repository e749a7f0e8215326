#include "client/tracectl/paths.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/str_split.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

namespace fs = std::filesystem;

bool HasSlash(const std::string& name) { return name.find('/') != std::string::npos; }

bool IsFile(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

// 0, or the errno with which exec would fail.
int CheckRunnable(const std::string& path) {
  struct stat about {};
  if (stat(path.c_str(), &about) != 0) return errno;
  if (S_ISDIR(about.st_mode)) return EISDIR;
  if (!S_ISREG(about.st_mode)) return EACCES;
  return eaccess(path.c_str(), X_OK) == 0 ? 0 : errno;
}

}  // namespace

absl::StatusOr<std::string> AbsolutePath(const std::string& path) {
  std::error_code error;
  const fs::path absolute = fs::absolute(path, error);
  if (error) return ErrnoError(error.value(), "cannot find the full path of " + Quoted(path));
  // ".." stays, since it need not undo the step before it when that is a link.
  fs::path result;
  for (const fs::path& step : absolute) {
    if (step != ".") result /= step;
  }
  return result.string();
}

absl::StatusOr<std::string> FindProgram(const std::string& name) {
  if (HasSlash(name)) {
    const int error = CheckRunnable(name);
    if (error != 0) return ErrnoError(error, "cannot run " + Quoted(name));
    return AbsolutePath(name);
  }
  const char* path = secure_getenv("PATH");
  for (const auto folder : absl::StrSplit(path != nullptr ? path : "/bin:/usr/bin", ':')) {
    // An empty entry means the working directory, which is what joining it gives.
    const std::string candidate = fs::path(std::string(folder)) / name;
    if (CheckRunnable(candidate) == 0) return AbsolutePath(candidate);
  }
  const std::string hint = IsFile(name) ? "\n  did you mean " + Quoted("./" + name) + "?" : "";
  return NotFound("COMMAND_NOT_FOUND",
                  "cannot run " + Quoted(name) + ": command not found on PATH" + hint);
}

bool IsSameFile(const std::string& one, const std::string& other) {
  std::error_code ignored;
  return IsFile(one) && fs::equivalent(one, other, ignored);
}

absl::Status Locate(client::Scope& scope, bool is_remote, bool in_cgroup) {
  const auto complete = [&](std::string& path) -> absl::Status {
    if (path.empty() || (is_remote && path.starts_with('/'))) return absl::OkStatus();
    if (is_remote) {
      return InvalidArgument("USAGE", Quoted(path) +
                                          " is relative, but with --host a path is the "
                                          "remote machine's\n  give its absolute path there");
    }
    ASSIGN_OR_RETURN(path, AbsolutePath(path));
    return absl::OkStatus();
  };
  const bool looks_here = !is_remote && !in_cgroup && !scope.file.empty();
  if (HasSlash(scope.file) || (looks_here && IsFile(scope.file))) {
    RETURN_IF_ERROR(complete(scope.file));
  } else if (looks_here) {
    scope.file = FindProgram(scope.file).value_or(scope.file);
  }
  const bool may_be_file = !is_remote && scope.module.find(".ko") != std::string::npos;
  if (HasSlash(scope.module) || (may_be_file && IsFile(scope.module))) {
    RETURN_IF_ERROR(complete(scope.module));
  }
  for (std::string& folder : scope.source_dirs) RETURN_IF_ERROR(complete(folder));
  return complete(scope.vmlinux);
}

}  // namespace tracerd::tracectl
