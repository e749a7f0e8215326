#include "client/tracectl/command.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>

#include "client/tracectl/loading.h"
#include "client/tracectl/output/output.h"
#include "client/tracectl/paths.h"
#include "client/tracectl/verb.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {
namespace {

// A byte on `gate` lets the child go on, and its end tells it to give up. The child answers with
// an errno, or closes `gate` by a successful exec.
[[noreturn]] void RunChild(int gate, const std::string& path, std::vector<std::string>& words) {
  std::vector<char*> arguments(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  char go = 0;
  if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) == 1) {
    // Unlike execv, this hands a script without "#!" to the shell.
    execvp(path.c_str(), arguments.data());
    const int error = errno;
    send(gate, &error, sizeof error, MSG_NOSIGNAL);
  }
  _exit(kExitFailure);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Command>> Command::Hold(std::vector<std::string> words,
                                                       bool output_to_stderr) {
  ASSIGN_OR_RETURN(std::string path, FindProgram(words[0]));
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return ErrnoError(errno, "cannot start " + Quoted(path));
  }
  UniqueFd ours(ends[0]);
  const UniqueFd theirs(ends[1]);
  // If our caller ignores SIGCHLD, the kernel would discard the command's exit status.
  const auto inherited = std::signal(SIGCHLD, SIG_DFL);
  const pid_t pid = fork();
  if (pid < 0) return ErrnoError(errno, "cannot start " + Quoted(path));
  if (pid == 0) {
    ours.Reset();
    std::signal(SIGCHLD, inherited);
    if (output_to_stderr) dup2(STDERR_FILENO, STDOUT_FILENO);
    RunChild(theirs.get(), path, words);
  }
  return std::unique_ptr<Command>(new Command(pid, std::move(path), std::move(ours)));
}

Command::Command(pid_t pid, std::string path, UniqueFd gate)
    : pid_(pid), path_(std::move(path)), gate_(std::move(gate)) {}

Command::~Command() {
  if (!gate_.valid()) return;
  gate_.Reset();
  if (loaded_) Signal(SIGKILL);
  Wait();
}

absl::Status Command::Load() {
  const absl::Status held = HoldAtEntry(pid_, [this] {
    loaded_ = true;
    send(gate_.get(), "x", 1, MSG_NOSIGNAL);
  });
  if (loaded_) RETURN_IF_ERROR(AwaitExec(gate_.get()));
  return held;
}

absl::Status Command::Release(std::vector<Semaphore> semaphores) {
  const UniqueFd gate = std::move(gate_);
  if (loaded_) {
    LetRun(pid_);
    return absl::OkStatus();
  }
  // If it was killed while it waited, both calls fail, and Wait() tells the rest.
  const absl::Status raised = RaiseWhileLoading(pid_, std::move(semaphores),
                                                [&] { send(gate.get(), "x", 1, MSG_NOSIGNAL); });
  if (!raised.ok()) Say(MessageOf(raised));
  return AwaitExec(gate.get());
}

absl::Status Command::AwaitExec(int gate) const {
  int error = 0;
  if (TEMP_FAILURE_RETRY(read(gate, &error, sizeof error)) <= 0) return absl::OkStatus();
  const std::string what = "cannot run " + Quoted(path_);
  return ErrnoError(error, error == ENOENT ? what + ", whose interpreter is missing" : what);
}

void Command::Signal(int signal) {
  const std::scoped_lock lock(mutex_);
  if (!reaped_) kill(pid_, signal);
}

bool Command::HasExited() const {
  siginfo_t info{};
  return waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         (info.si_pid != 0 && info.si_code != CLD_TRAPPED);
}

int Command::Wait() {
  siginfo_t info{};
  TEMP_FAILURE_RETRY(waitid(P_PID, pid_, &info, WEXITED | WNOWAIT));
  const std::scoped_lock lock(mutex_);
  waitpid(pid_, nullptr, 0);
  reaped_ = true;
  return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
}

}  // namespace tracerd::tracectl
