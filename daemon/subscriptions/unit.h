// What one source observes: a tracepoint, a counter event, or some probes of one build.

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "daemon/pipeline/source.h"
#include "daemon/subscriptions/catalog.h"
#include "daemon/subscriptions/gauge.h"

namespace tracerd::subscriptions {

struct Unit {
  std::shared_ptr<const Tracepoint> tracepoint;
  std::shared_ptr<probes::Build> build;
  probes::Subset subset;
  std::vector<std::string> names;  // of the tracepoint, or in step with `subset`
  std::shared_ptr<const counters::Sampler> sampler;

  auto operator<=>(const Unit&) const = default;
};

// The units that cover these events now, in every build that may be running. Paused ones have none.
std::vector<Unit> UnitsOf(const std::vector<Event>& events);

// One for each name, without its id.
std::vector<v1::Schema> SchemasOf(const Unit& unit);

struct PlannedUnit {
  pipeline::SourcePlan plan;
  Prices prices;
  std::vector<std::string> kprobes;  // the names of its definitions, if they are in the kernel
  std::shared_ptr<const probes::Registration> registration;  // for probes
};

// Has the kernel apply what it can of `filter`, which is bound to the unit's only schema, or null.
absl::StatusOr<PlannedUnit> PlanUnit(const Unit& unit, const filter::Term* filter);

}  // namespace tracerd::subscriptions
