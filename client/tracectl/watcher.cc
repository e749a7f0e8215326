#include "client/tracectl/watcher.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include <cerrno>
#include <csignal>
#include <initializer_list>
#include <iterator>

#include "lib/base/clock.h"

namespace tracerd::tracectl {
namespace {

// timeout(1) signals its child and then its whole group, and sudo may relay what a terminal sent.
// Signals this close together are one request.
constexpr uint64_t kEchoNs = 100 * kNsPerMs;

sigset_t SetOf(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Watcher>> Watcher::Start(int output_fd, Handlers handlers) {
  // A blocked signal arrives even if it is ignored, as SIGINT is in a script's background job.
  const sigset_t watched = SetOf({SIGINT, SIGTERM, SIGCHLD});
  pthread_sigmask(SIG_BLOCK, &watched, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  UniqueFd signals(signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK));
  UniqueFd stop(eventfd(0, EFD_CLOEXEC));
  if (!signals.valid() || !stop.valid()) return ErrnoError(errno, "cannot watch for signals");
  return std::unique_ptr<Watcher>(
      new Watcher(std::move(signals), std::move(stop), output_fd, std::move(handlers)));
}

Watcher::Watcher(UniqueFd signals, UniqueFd stop, int output_fd, Handlers handlers)
    : signals_(std::move(signals)),
      stop_(std::move(stop)),
      handlers_(std::move(handlers)),
      thread_([this, output_fd] { Run(output_fd); }) {}

Watcher::~Watcher() { eventfd_write(stop_.get(), 1); }

void Watcher::Run(int output_fd) {
  // Asking for no event still reports a pipe without readers, or a socket or terminal that hung up.
  pollfd watched[] = {{stop_.get(), POLLIN}, {signals_.get(), POLLIN}, {output_fd, 0}};
  auto& [stop, signals, output] = watched;
  while (TEMP_FAILURE_RETRY(poll(watched, std::size(watched), -1)) > 0 && stop.revents == 0) {
    if (signals.revents != 0) TakeSignal();
    if (output.revents != 0) {
      output.fd = -1;
      handlers_.output_closed();
    }
  }
}

void Watcher::TakeSignal() {
  signalfd_siginfo info{};
  if (read(signals_.get(), &info, sizeof info) != sizeof info) return;
  if (info.ssi_signo == SIGCHLD) return handlers_.child_changed();
  const uint64_t now_ns = MonotonicNs();
  if (now_ns - last_interrupt_ns_ < kEchoNs) return;
  last_interrupt_ns_ = now_ns;
  handlers_.interrupted(static_cast<int>(info.ssi_signo), info.ssi_code == SI_KERNEL);
}

void DieBy(int signal) {
  const sigset_t set = SetOf({signal});
  std::signal(signal, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  raise(signal);
  _exit(128 + signal);
}

}  // namespace tracerd::tracectl
