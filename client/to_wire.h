// The library's plain structs as the API's messages.

#pragma once

#include <vector>

#include "lib/base/status.h"
#include "tracerd/client/recorder.h"
#include "tracerd/client/subscription.h"
#include "tracerd/v1/recorder.pb.h"
#include "tracerd/v1/stream.pb.h"

namespace tracerd::client::internal {

google::protobuf::Duration ToWire(std::chrono::nanoseconds duration);
v1::Scope ToWire(const Scope& scope);
v1::SubscribeRequest ToWire(const Subscription& subscription);
v1::RecorderSpec ToWire(const RecorderSpec& spec);

template <typename T, typename Repeated>
void CopyTo(const std::vector<T>& items, Repeated* wire) {
  wire->Assign(items.begin(), items.end());
}

// Names the first `string` in `request` that is not UTF-8. The daemon could not even parse it.
absl::Status CheckUtf8(const google::protobuf::Message& request);

}  // namespace tracerd::client::internal
