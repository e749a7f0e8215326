// The hub's part of the daemon's health: the accounts, the cost, and the queues.

#include <algorithm>

#include "daemon/subscriptions/hub.h"

namespace tracerd::subscriptions {

void Hub::Describe(v1::GetHealthResponse& health) {
  Flush();
  ledger_.Describe(health);
  const std::scoped_lock lock(registry_.mutex());
  v1::Load& load = *health.mutable_load();
  for (const auto& flow : Flows()) {
    for (const auto& [name, expense] : flow->expenses()) {
      guard_.AddLoad(*expense, expense->spender.weight, load);
    }
  }
  for (const auto& [id, stream] : streams_) {
    const uint64_t bytes = stream.subscriber->queued_bytes();
    const uint64_t limit = stream.subscriber->limit_bytes();
    health.set_queued_bytes(health.queued_bytes() + bytes);
    health.set_queue_limit_bytes(health.queue_limit_bytes() + limit);
    const double share = static_cast<double>(bytes) / static_cast<double>(limit);
    health.set_fullest_queue_share(std::clamp(share, health.fullest_queue_share(), 1.0));
  }
}

}  // namespace tracerd::subscriptions
