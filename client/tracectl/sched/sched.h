// Runs `sched`: chooses its events, and hands them to the model of the scheduler.

#pragma once

#include <chrono>
#include <optional>

#include "client/tracectl/options.h"
#include "client/tracectl/ranking/ranking.h"

namespace tracerd::tracectl {

struct SchedSettings {
  StreamSettings stream;
  RankSettings rank;
  std::optional<std::chrono::nanoseconds> slower_than;
};

// The view is the invocation's word, if it has one.
absl::StatusOr<int> RunSched(const Invocation& invocation, SchedSettings& settings);

}  // namespace tracerd::tracectl
