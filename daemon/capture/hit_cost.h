// What a hit costs the program that makes it, measured on this machine.

#pragma once

#include <array>

#include "daemon/kernel/kernel.h"

namespace tracerd::capture {

// The things that the kernel does for hits.
enum Effort {
  kTracepoint,
  kKprobe,
  kKretprobe,
  kEmulatedUprobe,
  kSteppedUprobe,
  kUretprobe,  // beyond the uprobe on the function's entry
  kUserWord,   // fetching eight bytes of user memory
  kStack,      // a second record, with the kernel's frames and 16 KiB of the user stack
  kEffortCount,
};

// A number for each effort: how often it was made, or the nanoseconds that it takes.
using Efforts = std::array<double, kEffortCount>;

// Probes this thread for a few milliseconds, in the kernel too only if `with_kprobes`.
Efforts MeasureEffortNs(kernel::Kernel& kernel, bool with_kprobes);

}  // namespace tracerd::capture
