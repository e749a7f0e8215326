#include "daemon/service/manager.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "lib/base/clock.h"
#include "lib/base/text.h"

namespace tracerd::service {
namespace {

constexpr uint64_t kNsPerMicrosecond = 1000;
constexpr uint64_t kPingsPerTimeout = 3;
constexpr size_t kMaxStatusBytes = 512;  // systemd drops a message of over 4 KiB, READY=1 and all

// A line break would start another assignment.
std::string StatusLine(std::string_view status) {
  return "STATUS=" + Printable(status.substr(0, std::min(status.find('\n'), kMaxStatusBytes)));
}

}  // namespace

absl::StatusOr<Manager> Manager::FromEnvironment() {
  Manager manager;
  manager.notifies_ = true;
  RETURN_IF_ERROR(manager.AdoptSocket());
  uint64_t timeout_us = 0;
  const int enabled = sd_watchdog_enabled(/*unset_environment=*/1, &timeout_us);
  if (enabled < 0) return ErrnoError(-enabled, "cannot read WATCHDOG_USEC and WATCHDOG_PID");
  if (enabled > 0) manager.ping_interval_ns_ = timeout_us * kNsPerMicrosecond / kPingsPerTimeout;
  return manager;
}

absl::Status Manager::AdoptSocket() {
  const int count = sd_listen_fds(/*unset_environment=*/1);
  if (count < 0) return ErrnoError(-count, "cannot take the socket that LISTEN_FDS names");
  if (count == 0) return absl::OkStatus();
  socket_.Reset(SD_LISTEN_FDS_START);
  // Only a Unix socket tells who is calling.
  if (count > 1 || sd_is_socket_unix(socket_.get(), SOCK_STREAM, 1, nullptr, 0) <= 0) {
    return FailedPrecondition("BAD_SOCKET",
                              "systemd must pass one listening Unix stream socket, and no other\n"
                              "  give tracerd.socket one ListenStream=PATH, and Accept=no");
  }
  sockaddr_un address{};
  socklen_t size = sizeof address;
  if (fcntl(socket_.get(), F_SETFL, O_NONBLOCK) != 0 ||
      getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&address), &size) != 0) {
    return ErrnoError(errno, "cannot use the socket that systemd passed");
  }
  backlog_ = std::make_unique<Backlog>();
  backlog_->socket.Reset(fcntl(socket_.get(), F_DUPFD_CLOEXEC, 0));
  if (address.sun_path[0] == '\0') address.sun_path[0] = '@';  // an abstract name
  socket_path_.assign(address.sun_path, strnlen(address.sun_path, sizeof address.sun_path));
  return absl::OkStatus();
}

Manager::Backlog::~Backlog() {
  for (int left = SOMAXCONN; !served && left > 0; --left) {
    if (!UniqueFd(accept4(socket.get(), nullptr, nullptr, SOCK_CLOEXEC)).valid()) return;
  }
}

void Manager::Ready(std::string_view status) const {
  if (backlog_) backlog_->served = true;
  Send("READY=1\n" + StatusLine(status));
}

void Manager::Reloading() const {
  Send(fmt::format("RELOADING=1\nMONOTONIC_USEC={}", MonotonicNs() / kNsPerMicrosecond));
}

void Manager::Stopping() const { Send("STOPPING=1\n" + StatusLine("Stopping")); }

void Manager::Ping() const {
  if (ping_interval_ns_) Send("WATCHDOG=1");
}

void Manager::Send(const std::string& message) const {
  if (!notifies_) return;
  const int result = sd_notify(/*unset_environment=*/0, message.c_str());
  if (result < 0) spdlog::warn("{}", MessageOf(ErrnoError(-result, "cannot notify systemd")));
}

}  // namespace tracerd::service
