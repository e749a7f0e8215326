// Another run of this program, in one of its unprivileged modes, with a socket to it.

#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace tracerd::resolver {

class Child {
 public:
  // It inherits no descriptor and only this environment, and gives up its privilege by itself.
  static absl::StatusOr<std::unique_ptr<Child>> Start(const char* mode,
                                                      std::vector<std::string> environment);

  // The same without an exec, which spares loading every library again. The caller has one thread.
  // Null if that fails.
  static std::unique_ptr<Child> Fork(int (*run)());

  Child(pid_t pid, UniqueFd socket) : pid_(pid), socket_(std::move(socket)) {}
  Child(const Child&) = delete;
  ~Child() { Stop(); }

  pid_t pid() const { return pid_; }
  int socket() const { return socket_.get(); }

  // Kills it unless it has ended, and returns its wait status.
  int Stop();

 private:
  pid_t pid_;
  UniqueFd socket_;
  int wait_status_ = 0;
};

}  // namespace tracerd::resolver
