// The options that say how a stream samples.

#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "client/tracectl/verb.h"
#include "tracerd/client/subscription.h"

namespace tracerd::tracectl {

// -F, --period and --regs. Any of them sets `sampling`.
std::vector<Option> SamplingOptions(std::optional<client::Sampling>& sampling);

// Refuses a call with no words, unless it samples, for which there is a default event.
absl::Status CheckEventsAreNamed(std::string_view verb, std::string_view usage,
                                 const Invocation& invocation, const client::Subscription& wanted);

}  // namespace tracerd::tracectl
