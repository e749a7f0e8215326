// A tracerd that is a child of this process and serves one connection.

#pragma once

#include <sys/types.h>

#include <memory>
#include <string>

#include "lib/base/fd.h"

namespace tracerd::client::internal {

class PrivateDaemon {
 public:
  static absl::StatusOr<std::unique_ptr<PrivateDaemon>> Start(const std::string& program);

  PrivateDaemon(const PrivateDaemon&) = delete;
  PrivateDaemon& operator=(const PrivateDaemon&) = delete;
  // Ends the connection and waits for the daemon, which cleans up before it exits.
  ~PrivateDaemon();

  // A new descriptor for our end of the connection.
  absl::StatusOr<UniqueFd> Socket() const;

  // The error with which the daemon gave up, or "" if it wrote none.
  std::string LastWords() const;

 private:
  PrivateDaemon(pid_t pid, UniqueFd socket, UniqueFd log);

  pid_t pid_;
  UniqueFd socket_;
  UniqueFd log_;  // its standard error
};

}  // namespace tracerd::client::internal
