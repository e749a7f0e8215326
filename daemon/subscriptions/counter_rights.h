// Who may count and sample what.
//
// An unrestricted caller may have everything. One who may probe any file of its targets, as with
// `own_processes` or `units`, may have the generic events and breakpoints of user code. Others need
// a glob over `counter:NAME` among the probes of their grant, and get no registers or breakpoints.

#pragma once

#include "daemon/probes/caller.h"
#include "lib/counters/counter.h"

namespace tracerd::subscriptions {

enum class Use : uint8_t { kCount, kSample, kSampleRegisters };

absl::Status CheckRights(const counters::Counter& counter, Use use, const probes::Caller& caller);

}  // namespace tracerd::subscriptions
