// The readers that stand between a source of responses and its results.

#pragma once

#include <cstdint>
#include <memory>

#include "client/response_reader.h"

namespace tracerd::client::internal {

// Gives each result as one message. One that a broken connection has left in parts is not complete.
std::unique_ptr<ResponseReader> JoinAggregateParts(std::unique_ptr<ResponseReader> source);

// Aggregates the events of recordings, as a daemon does those of a live stream. Time begins with
// the first event, or without one at `start_wall_ns`.
absl::StatusOr<std::unique_ptr<ResponseReader>> AggregateEvents(
    std::unique_ptr<ResponseReader> source, v1::Aggregation aggregation, int64_t start_wall_ns);

}  // namespace tracerd::client::internal
