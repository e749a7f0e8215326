#include "daemon/rpc/listener.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <filesystem>
#include <thread>

#include "daemon/access/policy.h"
#include "daemon/kernel/users.h"
#include "lib/base/text.h"

namespace tracerd::rpc {
namespace {

UniqueFd NewSocket() {
  return UniqueFd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

absl::Status RemoveIfAbandoned(const std::string& path, const sockaddr_un& address) {
  struct stat info {};
  if (lstat(path.c_str(), &info) != 0) return absl::OkStatus();
  if (!S_ISSOCK(info.st_mode)) {
    return FailedPrecondition("BAD_SOCKET",
                              Quoted(path) + " exists and is no socket\n  choose another --socket");
  }
  const UniqueFd trial = NewSocket();
  if (connect(trial.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ||
      errno == EAGAIN) {
    return FailedPrecondition("SOCKET_IN_USE", "another daemon is listening on " + Quoted(path) +
                                                   "\n  stop it, or choose another --socket");
  }
  if (errno != ECONNREFUSED || unlink(path.c_str()) != 0) {
    return ErrnoError(errno, "cannot replace the socket " + Quoted(path));
  }
  return absl::OkStatus();
}

ino_t InodeAt(const std::string& path) {
  struct stat info {};
  return lstat(path.c_str(), &info) == 0 ? info.st_ino : 0;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Open(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) {
    return InvalidArgument("BAD_SOCKET", fmt::format("--socket must be a path of 1 to {} bytes",
                                                     sizeof address.sun_path - 1));
  }
  path.copy(address.sun_path, path.size());
  std::error_code ignored;  // the next step names the cause
  const std::filesystem::path parent = std::filesystem::absolute(path, ignored).parent_path();
  std::filesystem::create_directories(parent, ignored);
  // Of two daemons that start at once, neither may take the other's new socket for an abandoned
  // one. Anyone can hold this lock, so it is not waited for without end.
  ASSIGN_OR_RETURN(const UniqueFd folder, OpenFile(parent, O_RDONLY | O_DIRECTORY));
  for (int tries = 0; tries < 100 && flock(folder.get(), LOCK_EX | LOCK_NB) != 0; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  RETURN_IF_ERROR(RemoveIfAbandoned(path, address));

  UniqueFd socket = NewSocket();
  if (fchmod(socket.get(), S_IRUSR | S_IWUSR) != 0 ||  // bind() gives the file this mode
      bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(socket.get(), SOMAXCONN) != 0) {
    return ErrnoError(errno, "cannot listen on " + Quoted(path));
  }
  if (const auto group = kernel::FindGroup(access::kGroup);
      group && lchown(path.c_str(), -1, *group) == 0) {
    fchmodat(AT_FDCWD, path.c_str(), 0660, AT_SYMLINK_NOFOLLOW);
  }
  return std::make_unique<Listener>(path, std::move(socket));
}

void OpenToEveryone(const std::string& path, bool everyone) {
  struct stat info {};
  if (lstat(path.c_str(), &info) != 0 || everyone == ((info.st_mode & S_IWOTH) != 0)) return;
  const mode_t usual = kernel::FindGroup(access::kGroup) == info.st_gid ? 0660 : 0600;
  if (fchmodat(AT_FDCWD, path.c_str(), everyone ? 0666 : usual, AT_SYMLINK_NOFOLLOW) != 0) {
    spdlog::error("{}", MessageOf(ErrnoError(errno, "cannot change the mode of " + Quoted(path))));
  }
}

Listener::Listener(std::string path, UniqueFd socket)
    : path_(std::move(path)), socket_(std::move(socket)), inode_(InodeAt(path_)) {}

Listener::~Listener() {
  if (!path_.empty() && InodeAt(path_) == inode_) unlink(path_.c_str());
}

UniqueFd Listener::Accept() const {
  UniqueFd connection(accept4(fd(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!connection.valid() && errno != EAGAIN && errno != ECONNABORTED) {
    spdlog::warn("{}", MessageOf(ErrnoError(errno, "cannot accept a client")));
    std::this_thread::sleep_for(std::chrono::milliseconds(100));  // the socket stays readable
  }
  return connection;
}

}  // namespace tracerd::rpc
