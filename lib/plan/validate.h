// Checks a fetch plan from the unprivileged worker before anything relies on it.

#pragma once

#include <span>
#include <string_view>

#include "lib/base/status.h"
#include "lib/event/schema.h"
#include "tracerd/internal/plan.pb.h"

namespace tracerd::plan {

// After this every index in the plan is in range, every read lies within its capture, and nodes
// depend only on earlier ones.
absl::Status Validate(const internal::FetchPlan& plan, std::span<const event::Leaf> leaves,
                      bool kernel);

// The part of Validate() that names the limit which a plan passes.
absl::Status CheckLimits(const internal::FetchPlan& plan);

// Whether a name has only the characters of the kernel's symbols and modules.
bool IsKernelName(std::string_view name);

}  // namespace tracerd::plan
