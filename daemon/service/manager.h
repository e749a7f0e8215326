// The daemon's side of systemd's protocols: socket activation, notification and the watchdog.

#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace tracerd::service {

// Where no service manager started the daemon, every call does nothing. The const calls are
// thread-safe.
class Manager {
 public:
  // Reads systemd's variables and unsets them, but for NOTIFY_SOCKET, which libsystemd reads at
  // each message. Must run before any thread starts.
  static absl::StatusOr<Manager> FromEnvironment();

  // For a private daemon, whose variables are those of the service that ran its tracectl.
  Manager() = default;

  // The listening Unix socket that systemd passed, which does not block, or an invalid descriptor.
  // Its file is systemd's, and must not be unlinked.
  UniqueFd TakeSocket() { return std::move(socket_); }
  const std::string& socket_path() const { return socket_path_; }

  // `status` is what `systemctl status` shows. Ready() also ends a reload, good or bad.
  void Ready(std::string_view status) const;
  void Reloading() const;
  void Stopping() const;

  // How often Ping() is due, which is a third of the watchdog's time. Nothing if there is none.
  std::optional<uint64_t> ping_interval_ns() const { return ping_interval_ns_; }
  void Ping() const;

 private:
  // Hangs up on the clients that wait for a daemon which never became ready. Left waiting, they
  // would have systemd start it again and again.
  struct Backlog {
    ~Backlog();

    UniqueFd socket;
    std::atomic<bool> served = false;
  };

  absl::Status AdoptSocket();
  void Send(const std::string& message) const;

  bool notifies_ = false;
  UniqueFd socket_;
  std::string socket_path_;
  std::unique_ptr<Backlog> backlog_;
  std::optional<uint64_t> ping_interval_ns_;
};

}  // namespace tracerd::service
