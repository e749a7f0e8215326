// Raises the SDT semaphores that the kernel misses in a program that starts while they are armed.
//
// The kernel raises a semaphore in the first writable mapping of its place in the file. Linkers
// such as lld put two writable segments in one page of the file, so that is the wrong one until the
// loader has made it read-only. When the probe is disarmed, the kernel lowers the right one.

#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "lib/base/status.h"
#include "tracerd/client/probe.h"

namespace tracerd::tracectl {

struct Semaphore {
  std::string file;  // without symbolic links
  uint64_t site_offset = 0;
  uint64_t from_site = 0;  // its distance from the site in memory

  auto operator<=>(const Semaphore&) const = default;
};

// One for each site, as the kernel counts them.
std::vector<Semaphore> MissedSemaphores(std::span<const client::Probe> probes);

// Calls `release`, after which the child `pid` execs, and follows that with ptrace while the loader
// maps its files. The child is left running, or unreaped if it has ended.
absl::Status RaiseWhileLoading(pid_t pid, std::vector<Semaphore> semaphores,
                               const std::function<void()>& release);

}  // namespace tracerd::tracectl
