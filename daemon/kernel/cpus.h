// Which CPUs there are, and noticing when that changes.

#pragma once

#include <cstdint>
#include <vector>

#include "lib/base/fd.h"

namespace tracerd::kernel {

std::vector<uint32_t> OnlineCpus();

// The online CPUs, and those that could be brought online without being plugged in.
std::vector<uint32_t> PresentCpus();

// A CPU that goes offline sheds its CPU-wide perf events for good, as do all but one in a suspend.
class HotplugWatcher {
 public:
  HotplugWatcher();

  // Becomes readable when the kernel announces a device. Is -1 where that cannot be heard, so
  // CameOnline() should also be called now and then.
  int fd() const { return socket_.get(); }

  // Whether any CPU has come online since the last call.
  bool CameOnline();

 private:
  UniqueFd socket_;
  std::vector<uint32_t> online_;
  int64_t suspended_ns_ = 0;
};

}  // namespace tracerd::kernel
