// Runs `lines --hits`: probes every line of a listing, and prints it with their counts.

#pragma once

#include "client/tracectl/options.h"

namespace tracerd::tracectl {

// The place is the invocation's word.
absl::StatusOr<int> RunLineHits(const Invocation& invocation, StreamSettings& settings);

// "parse at http.c:200", and its line break.
std::string ListingHeading(const client::Listing& listing);

}  // namespace tracerd::tracectl
