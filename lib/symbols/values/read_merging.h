// Makes one capture of the words that lie side by side, since the kernel allows few captures.

#pragma once

#include "tracerd/internal/plan.pb.h"

namespace tracerd::symbols::values {

// Words that are at most `max_gap` bytes apart, behind the same pointer, become one block.
internal::FetchPlan MergeReads(const internal::FetchPlan& plan, uint32_t max_gap);

}  // namespace tracerd::symbols::values
