// Wakes a thread that waits in poll().

#pragma once

#include <sys/eventfd.h>

#include "lib/base/fd.h"

namespace tracerd::kernel {

class Wakeup {
 public:
  int fd() const { return fd_.get(); }

  void Signal() const { eventfd_write(fd(), 1); }

  void Clear() const {
    eventfd_t count = 0;
    eventfd_read(fd(), &count);
  }

 private:
  UniqueFd fd_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
};

}  // namespace tracerd::kernel
