// The daemon's hold on the kernel, which the layers above share.

#pragma once

#include <memory>

#include "daemon/kernel/features.h"
#include "daemon/kernel/group.h"
#include "daemon/kernel/reaper.h"
#include "daemon/kernel/tracefs.h"

namespace tracerd::kernel {

// Members go in reverse order, so the reaper has closed everything before the group is swept.
struct Kernel {
  // Fails without privilege, and on a kernel that cannot count lost records.
  static absl::StatusOr<std::unique_ptr<Kernel>> Open();

  Tracefs tracefs;
  std::unique_ptr<Group> group;
  Features features;
  Reaper reaper;
};

}  // namespace tracerd::kernel
