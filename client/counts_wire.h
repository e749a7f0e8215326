// Sampling and counting, between the library's structs and the API's messages.

#pragma once

#include "tracerd/client/subscription.h"
#include "tracerd/v1/stream.pb.h"

namespace tracerd::client::internal {

void AddCounterSettings(const Subscription& subscription, v1::SubscribeRequest& wire);

std::optional<Sampling> SamplingOf(const v1::SubscribeRequest& wire);
std::optional<Counting> CountingOf(const v1::SubscribeRequest& wire);
Counts FromWire(const v1::Counts& wire);

}  // namespace tracerd::client::internal
