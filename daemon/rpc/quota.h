// Fits a request for a stream or a recorder into its owner's quota.

#pragma once

#include "daemon/rpc/session.h"
#include "daemon/subscriptions/guard.h"

namespace tracerd::rpc {

// What the series of its aggregation, which is normalized, may take besides its queue.
uint64_t SeriesBytes(const v1::SubscribeRequest& request);

// What the request takes, given what its owner `holds`. A request that names no budget is given
// one where it could not have the daemon's.
absl::StatusOr<Usage> Fit(v1::SubscribeRequest& request, const access::Quota& quota,
                          const Usage& holds, const subscriptions::DefaultBudgets& defaults,
                          uint64_t more_bytes = 0);

}  // namespace tracerd::rpc
