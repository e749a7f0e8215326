#include "daemon/kernel/kernel.h"

namespace tracerd::kernel {

absl::StatusOr<std::unique_ptr<Kernel>> Kernel::Open() {
  ASSIGN_OR_RETURN(Tracefs tracefs, Tracefs::Open());
  std::unique_ptr<Kernel> kernel(new Kernel{.tracefs = std::move(tracefs)});
  ASSIGN_OR_RETURN(kernel->group, Group::Claim(kernel->tracefs));
  kernel->features = DetectFeatures(kernel->tracefs, *kernel->group);
  if (!kernel->features.lost_counts.available) {
    return FailedPrecondition(
        "UNSUPPORTED_KERNEL",
        kernel->features.lost_counts.detail +
            "\n  tracerd needs root, and Linux 6.0 or later with perf events");
  }
  return kernel;
}

}  // namespace tracerd::kernel
