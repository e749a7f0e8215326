// Everything that the drain loop knows of one event's stack.

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "daemon/stacks/address_space.h"
#include "daemon/stacks/raw_stack.h"
#include "tracerd/v1/stack.pb.h"

namespace tracerd::stacks {

// The source line of each of a probe's sites, by its position in the file.
using SiteLines = std::map<uint64_t, uint32_t>;

struct Capture {
  std::shared_ptr<const RawStack> raw;  // null if it was dropped
  std::shared_ptr<const AddressSpace> space;
  std::shared_ptr<const SiteLines> lines;  // for a probe in user space
  std::vector<uint64_t> hijacked;          // these two are as in internal::StackSample
  uint64_t returned_from = 0;
  bool leaf_only = false;
  bool with_kernel = false;
  v1::StackCut cut = v1::STACK_CUT_UNSPECIFIED;
};

}  // namespace tracerd::stacks
