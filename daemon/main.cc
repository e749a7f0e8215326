// tracerd: starts the layers, accepts clients until it is told to stop, and stops them in order.

#include <fmt/format.h>
#include <poll.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <array>
#include <csignal>

#include "daemon/options.h"
#include "daemon/rpc/backend.h"
#include "daemon/rpc/listener.h"
#include "daemon/rpc/server.h"
#include "lib/base/text.h"

namespace tracerd {
namespace {

// Must run before any thread starts. The descriptor becomes readable when it is time to stop.
UniqueFd TakeOverSignals() {
  signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, number);
  struct sigaction hangup {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler == SIG_IGN) sigdelset(&signals, SIGHUP);  // as under nohup
  UniqueFd stop(signalfd(-1, &signals, SFD_CLOEXEC));
  sigaddset(&signals, SIGIO);  // for kernel::FileAlarm
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return stop;
}

// A stream takes a descriptor for each event, CPU and thread.
void RaiseDescriptorLimit() {
  constexpr rlim_t kWanted = rlim_t{1} << 20;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit wanted{kWanted, kWanted};
  if (limit.rlim_max < kWanted && setrlimit(RLIMIT_NOFILE, &wanted) == 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Returns true when `fd` has one of `events`, and false when it is time to stop.
bool Await(int fd, int16_t events, const UniqueFd& stop) {
  std::array<pollfd, 2> fds = {{{stop.get(), POLLIN, 0}, {fd, events, 0}}};
  while (poll(fds.data(), fds.size(), -1) <= 0) continue;
  return fds[0].revents == 0;
}

absl::Status ServeOneClient(int fd, rpc::Server& server, const UniqueFd& stop) {
  UniqueFd copy(fcntl(fd, F_DUPFD_CLOEXEC, 0));
  if (!copy.valid()) return ErrnoError(errno, "--private");
  fcntl(fd, F_SETFD, FD_CLOEXEC);
  fcntl(fd, F_SETFL, O_NONBLOCK);
  server.Serve(std::move(copy));
  Await(fd, POLLRDHUP, stop);
  return absl::OkStatus();
}

absl::Status ServeSocket(const std::string& path, rpc::Server& server, const UniqueFd& stop) {
  ASSIGN_OR_RETURN(const auto listener, rpc::Listener::Open(path));
  spdlog::info("tracerd {} is listening on {}", TRACERD_VERSION, Printable(path));
  while (Await(listener->fd(), POLLIN, stop)) {
    if (UniqueFd client = listener->Accept(); client.valid()) server.Serve(std::move(client));
  }
  spdlog::info("stopping");
  return absl::OkStatus();
}

absl::Status Run(const Options& options) {
  if (options.private_fd) resolver::StartWorkerEarly();
  const UniqueFd stop = TakeOverSignals();
  RaiseDescriptorLimit();
  spdlog::set_default_logger(spdlog::stderr_logger_mt("tracerd"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%e %l: %v");
  spdlog::set_level(spdlog::level::from_str(options.log_level));

  rpc::Backend backend({.ring_bytes = options.ring_bytes,
                        .bounded_strings = options.bounded_strings,
                        .cache_dir = options.private_fd ? "" : options.state_dir + "/cache"});
  if (!options.private_fd) RETURN_IF_ERROR(backend.tracing());
  ASSIGN_OR_RETURN(const auto server, rpc::Server::Start(backend));
  absl::Status status = options.private_fd ? ServeOneClient(*options.private_fd, *server, stop)
                                           : ServeSocket(options.socket, *server, stop);
  backend.Shutdown();  // before the server, so that each subscriber gets its summary
  return status;
}

}  // namespace
}  // namespace tracerd

int main(int argc, char** argv) {
  if (const auto status = tracerd::resolver::RunWorkerIfAsked(argc, argv)) return *status;
  const auto options = tracerd::ParseOptions(argc, argv);
  if (const int* status = std::get_if<int>(&options)) return *status;
  const absl::Status status = tracerd::Run(std::get<tracerd::Options>(options));
  if (status.ok()) return 0;
  fmt::print(stderr, "tracerd: {}\n", tracerd::MessageOf(status));
  return 1;
}
