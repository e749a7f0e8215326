// The daemon's Unix socket.

#pragma once

#include <sys/types.h>

#include <memory>
#include <string>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace tracerd::rpc {

class Listener {
 public:
  // Makes a socket that only its owner and access::kGroup can use. Takes the place of one that
  // nobody listens on, and of nothing else.
  static absl::StatusOr<std::unique_ptr<Listener>> Open(const std::string& path);

  // `path` is unlinked in the end. It is empty for a socket that someone else made.
  Listener(std::string path, UniqueFd socket);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  int fd() const { return socket_.get(); }

  // Does not wait. The descriptor is not valid if there was no connection to take.
  UniqueFd Accept() const;

 private:
  std::string path_;
  UniqueFd socket_;
  ino_t inode_ = 0;
};

// Lets every user connect, or puts the mode back. What each may then do is up to the policy.
void OpenToEveryone(const std::string& path, bool everyone);

}  // namespace tracerd::rpc
