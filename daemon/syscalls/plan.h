// The source of the event `tracerd:syscall`.

#pragma once

#include <string>

#include "daemon/kernel/kernel.h"
#include "daemon/pipeline/source.h"

namespace tracerd::syscalls {

struct Plan {
  pipeline::SourcePlan source;  // with one probe
  std::string kprobe;           // the name of the last channel's definition, if that is a kprobe
};

absl::StatusOr<Plan> MakePlan(kernel::Kernel& kernel);

}  // namespace tracerd::syscalls
