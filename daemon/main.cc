// tracerd: starts the layers, accepts clients until it is told to stop, and stops them in order.

#include <malloc.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <array>
#include <csignal>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "daemon/config/check.h"
#include "daemon/options.h"
#include "daemon/rpc/backend.h"
#include "daemon/rpc/listener.h"
#include "daemon/rpc/server.h"
#include "daemon/service/log.h"
#include "lib/base/text.h"

namespace tracerd {
namespace {

constexpr uint64_t kDefaultKeepaliveNs = 20 * kNsPerSecond;

// Must run before any thread starts. The descriptor is readable while one of them is pending.
UniqueFd TakeOver(std::initializer_list<int> numbers) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : numbers) sigaddset(&signals, number);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return UniqueFd(signalfd(-1, &signals, SFD_CLOEXEC));
}

void PrepareProcess() {
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);  // a file's size limit is then like a full disk
  TakeOver({SIGIO});         // for kernel::FileAlarm

  // Only the first arena gives all its free memory back. The way of an event allocates once a
  // batch.
  mallopt(M_ARENA_MAX, 1);

  // A stream takes a descriptor for each event, CPU and thread.
  constexpr rlim_t kWanted = rlim_t{1} << 20;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit wanted{kWanted, kWanted};
  if (limit.rlim_max < kWanted && setrlimit(RLIMIT_NOFILE, &wanted) == 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Returns true when `fd` has one of `events` or the time is up, and false when it is time to stop.
bool Await(int fd, int16_t events, const UniqueFd& stop, int timeout_ms = -1) {
  std::array<pollfd, 2> fds = {{{stop.get(), POLLIN, 0}, {fd, events, 0}}};
  while (poll(fds.data(), fds.size(), timeout_ms) < 0) continue;
  return fds[0].revents == 0;
}

// Serves one connection, and ends with it.
absl::Status RunPrivate(int fd, const config::Settings& settings) {
  resolver::StartWorkerEarly();
  // Its terminal's hangup reaches its tracectl too, which may be under nohup.
  signal(SIGHUP, SIG_IGN);
  const UniqueFd stop = TakeOver({SIGINT, SIGTERM});
  PrepareProcess();
  service::StartLog(settings.log_level.value_or("info"));

  UniqueFd copy(fcntl(fd, F_DUPFD_CLOEXEC, 0));
  if (!copy.valid()) return ErrnoError(errno, "--private");
  fcntl(fd, F_SETFD, FD_CLOEXEC);
  fcntl(fd, F_SETFL, O_NONBLOCK);
  rpc::Backend backend({.settings = settings});
  ASSIGN_OR_RETURN(const auto server, rpc::Server::Start(backend));
  server->Serve(std::move(copy));
  Await(fd, POLLRDHUP, stop);
  backend.Shutdown();  // before the server, so that each subscriber gets its summary
  return absl::OkStatus();
}

void ReloadAtHangups(rpc::Backend& backend, const UniqueFd& hangup, const UniqueFd& stop) {
  for (signalfd_siginfo signal{}; Await(hangup.get(), POLLIN, stop);) {
    if (read(hangup.get(), &signal, sizeof signal) > 0) backend.Reload().IgnoreError();
  }
}

void FeedWatchdog(rpc::Backend& backend, const service::Manager& manager, const UniqueFd& stop) {
  const std::optional<uint64_t> interval_ns = manager.ping_interval_ns();
  while (interval_ns && Await(-1, 0, stop, static_cast<int>(*interval_ns / kNsPerMs))) {
    backend.CheckHealth();
    manager.Ping();
  }
}

absl::StatusOr<std::unique_ptr<rpc::Listener>> Listen(const Options& options,
                                                      service::Manager& manager) {
  UniqueFd activated = manager.TakeSocket();
  if (!activated.valid()) return rpc::Listener::Open(options.socket);
  return std::make_unique<rpc::Listener>("", std::move(activated));
}

absl::Status Run(const Options& options) {
  const UniqueFd stop = TakeOver({SIGINT, SIGTERM});
  const UniqueFd hangup = TakeOver({SIGHUP});
  PrepareProcess();
  ASSIGN_OR_RETURN(service::Manager manager, service::Manager::FromEnvironment());
  ASSIGN_OR_RETURN(const config::Config config, config::Load(options.config));
  service::StartLog(config.settings.log_level.value_or("info"));

  ASSIGN_OR_RETURN(auto listener, Listen(options, manager));
  ASSIGN_OR_RETURN(const auto state, state::StateDir::Open(options.state_dir));
  const std::string socket = manager.socket_path().empty() ? options.socket : manager.socket_path();
  const auto on_policy = [&](const access::Policy& policy) {
    rpc::OpenToEveryone(socket, policy.IsForEveryone());
  };
  const config::Settings& settings = config.settings;
  rpc::Backend backend({settings, state.get(), options.config, &manager, on_policy});
  RETURN_IF_ERROR(backend.Start(config));
  ASSIGN_OR_RETURN(const auto server, rpc::Server::Start(backend));
  if (settings.listen) {
    ASSIGN_OR_RETURN(const std::string address,
                     server->Listen(*settings.listen, *settings.tls_dir,
                                    settings.keepalive_ns.value_or(kDefaultKeepaliveNs)));
    backend.SetListenAddress(address);
    spdlog::info("serving mutual TLS on {}", Printable(address));
  }
  const std::jthread reloader([&] { ReloadAtHangups(backend, hangup, stop); });
  const std::jthread watchdog([&] { FeedWatchdog(backend, manager, stop); });

  spdlog::info("tracerd {} is listening on {}", TRACERD_VERSION, Printable(socket));
  manager.Ready("Running");
  while (Await(listener->fd(), POLLIN, stop)) {
    if (UniqueFd client = listener->Accept(); client.valid()) server->Serve(std::move(client));
  }
  spdlog::info("stopping");
  manager.Stopping();
  listener.reset();
  backend.Shutdown();  // before the server, so that each subscriber gets its summary
  return absl::OkStatus();
}

absl::Status CheckConfig(const config::Source& source) {
  ASSIGN_OR_RETURN(const std::string report, config::Check(source));
  WriteAll(STDOUT_FILENO, report);
  return absl::OkStatus();
}

absl::Status Dispatch(const Options& options) {
  if (options.check_config) return CheckConfig(options.config);
  return options.private_fd ? RunPrivate(*options.private_fd, options.config.flags) : Run(options);
}

}  // namespace
}  // namespace tracerd

int main(int argc, char** argv) {
  if (const auto status = tracerd::resolver::RunWorkerIfAsked(argc, argv)) return *status;
  // Debian's abseil would record the order of gRPC's locks, each time that one is taken.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  const auto options = tracerd::ParseOptions(argc, argv);
  if (const int* status = std::get_if<int>(&options)) return *status;
  const absl::Status status = tracerd::Dispatch(std::get<tracerd::Options>(options));
  if (status.ok()) return 0;
  tracerd::service::LogLastWords(tracerd::MessageOf(status));
  return 1;
}
