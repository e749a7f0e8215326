// What this kernel can do, found out by trying.

#pragma once

#include <string>
#include <vector>

#include "daemon/kernel/group.h"
#include "daemon/kernel/tracefs.h"

namespace tracerd::kernel {

struct Feature {
  std::string name;
  bool available = false;
  std::string detail;
};

struct Features {
  Feature kprobes{"kprobes"};
  Feature kretprobes{"kretprobes"};
  Feature uprobes{"uprobes"};
  Feature uretprobes{"uretprobes"};
  Feature tracepoints{"tracepoints"};
  Feature lost_counts{"lost_counts"};
  Feature cgroups{"cgroups"};
  Feature btf{"btf"};
  // Inherited events stay with their task. Without it the kernel swaps them between relatives, and
  // removes a uprobe from a process when the relative that holds its events exits.
  Feature stable_inheritance{"stable_inheritance"};
  // The last two cannot be tried without risking harm, so they go by the kernel's version.
  Feature unbounded_strings{"unbounded_strings"};
  Feature uretprobes_pass_seccomp{"uretprobes_pass_seccomp"};

  std::vector<Feature> All() const;
};

// Leaves nothing behind, and arms nothing.
Features DetectFeatures(const Tracefs& tracefs, Group& group);

// "6.1.0-18-amd64".
std::string KernelRelease();

// The build id of the running kernel or of a loaded module, in hexadecimal, or "" if it has none.
std::string KernelBuildId(const std::string& module = "");

}  // namespace tracerd::kernel
