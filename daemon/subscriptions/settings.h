// A request for a stream, checked.

#pragma once

#include <optional>
#include <vector>

#include "daemon/capture/target.h"
#include "daemon/pipeline/process_table.h"
#include "daemon/stacks/options.h"
#include "daemon/subscriptions/catalog.h"
#include "daemon/subscriptions/roots.h"
#include "lib/spec/filter.h"

namespace tracerd::subscriptions {

struct CountingPlan;

struct Settings {
  std::vector<Event> events;
  capture::Target target;
  std::optional<spec::Filter> filter;
  pipeline::Details details;
  stacks::Options stack;
  uint64_t count = 0;
  uint64_t queue_bytes = 0;
  std::optional<uint64_t> duration_ns;
  std::optional<double> budget;  // a share of a CPU, or infinity; unset for the defaults
  std::shared_ptr<Roots> roots;  // with a target of cgroups
  std::shared_ptr<const CountingPlan> counting;
};

// Everything but the events, which can take long.
absl::StatusOr<Settings> ReadSettings(const v1::SubscribeRequest& request,
                                      const probes::Caller& caller);

// With the registry's lock. Refuses a filter of which a part fits none of the events, and adds the
// details that it reads.
absl::Status CheckFilter(const spec::Filter& filter, const std::vector<Event>& events,
                         pipeline::Details& details);

size_t MaxBatchBytes(const Settings& settings);

// Whether the two can take the very same batches.
bool CanShare(const Settings& one, const Settings& other);

}  // namespace tracerd::subscriptions
