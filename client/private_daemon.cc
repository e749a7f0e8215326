#include "client/private_daemon.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>

#include "lib/base/text.h"

namespace tracerd::client::internal {
namespace {

constexpr int kServedFd = 3;

// The daemon gets a session of its own, so that Ctrl-C reaches only its client, which then ends the
// stream in good order. It inherits no other descriptor and no signal setting.
absl::StatusOr<pid_t> Spawn(std::string program, int socket, int log) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, log, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&files, socket, kServedFd);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, kServedFd + 1);

  sigset_t none, all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::string option = "--private", fd = std::to_string(kServedFd);
  char* const arguments[] = {program.data(), option.data(), fd.data(), nullptr};
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, program.c_str(), &files, &attributes, arguments, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == 0) return pid;
  return Error(absl::StatusCode::kUnavailable, "NO_DAEMON",
               MessageOf(ErrnoError(error, "cannot start " + Quoted(program))) +
                   "\n  install tracerd on PATH, or name the socket of one that is running");
}

}  // namespace

absl::StatusOr<std::unique_ptr<PrivateDaemon>> PrivateDaemon::Start(const std::string& program) {
  UniqueFd log(memfd_create("tracerd-log", MFD_CLOEXEC));
  int ends[2];
  if (!log.valid() || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return ErrnoError(errno, "cannot make a connection for a private tracerd");
  }
  UniqueFd ours(ends[0]);
  const UniqueFd theirs(ends[1]);
  ASSIGN_OR_RETURN(const pid_t pid, Spawn(program, theirs.get(), log.get()));
  return std::unique_ptr<PrivateDaemon>(new PrivateDaemon(pid, std::move(ours), std::move(log)));
}

PrivateDaemon::PrivateDaemon(pid_t pid, UniqueFd socket, UniqueFd log)
    : pid_(pid), socket_(std::move(socket)), log_(std::move(log)) {}

PrivateDaemon::~PrivateDaemon() {
  // gRPC closes its descriptor in its own time.
  shutdown(socket_.get(), SHUT_RDWR);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

absl::StatusOr<UniqueFd> PrivateDaemon::Socket() const {
  UniqueFd copy(fcntl(socket_.get(), F_DUPFD_CLOEXEC, 0));
  if (!copy.valid()) return ErrnoError(errno, "cannot connect to the private tracerd");
  return copy;
}

std::string PrivateDaemon::LastWords() const {
  constexpr std::string_view kMark = "\ntracerd: ";
  const std::string log = "\n" + ReadFile(PathOfFd(log_.get())).value_or("");
  const size_t mark = log.rfind(kMark);
  if (mark == std::string::npos) return "";
  return std::string(Trim(std::string_view(log).substr(mark + kMark.size())));
}

}  // namespace tracerd::client::internal
