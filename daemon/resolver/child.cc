#include "daemon/resolver/child.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "daemon/resolver/channel.h"

namespace tracerd::resolver {

absl::StatusOr<std::unique_ptr<Child>> Child::Start(const char* mode,
                                                    std::vector<std::string> environment) {
  constexpr char kWhat[] = "cannot start the symbol worker";
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return ErrnoError(errno, kWhat);
  UniqueFd ours(ends[0]);
  const UniqueFd theirs(ends[1]);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.get(), kChildSocket);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, standard, "/dev/null", O_RDWR, 0);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, kChildSocket + 1);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);

  std::string name = "tracerd";
  std::string option = mode;
  char* arguments[] = {name.data(), option.data(), nullptr};
  std::vector<char*> variables;
  for (std::string& variable : environment) variables.push_back(variable.data());
  variables.push_back(nullptr);
  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, "/proc/self/exe", &actions, &attributes, arguments, variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return ErrnoError(error, kWhat);
  return std::make_unique<Child>(pid, std::move(ours));
}

std::unique_ptr<Child> Child::Fork(int (*run)()) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return nullptr;
  UniqueFd ours(ends[0]);
  const UniqueFd theirs(ends[1]);
  const pid_t pid = fork();
  if (pid != 0) return pid < 0 ? nullptr : std::make_unique<Child>(pid, std::move(ours));
  setsid();
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::signal(SIGALRM, SIG_DFL);
  for (char** variable = environ; *variable != nullptr; ++variable) {
    explicit_bzero(*variable, std::strlen(*variable));
  }
  if (dup2(theirs.get(), kChildSocket) < 0) _exit(1);
  closefrom(kChildSocket + 1);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    close(standard);
    if (open("/dev/null", O_RDWR | O_CLOEXEC) != standard) _exit(1);
  }
  _exit(run());
}

int Child::Stop() {
  if (pid_ == 0) return wait_status_;
  // A daemon that may not signal another user's process still ends one that waits on the socket.
  shutdown(socket_.get(), SHUT_RDWR);
  kill(pid_, SIGKILL);
  while (waitpid(pid_, &wait_status_, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
  return wait_status_;
}

}  // namespace tracerd::resolver
