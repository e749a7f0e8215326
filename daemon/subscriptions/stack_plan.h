// Decides which stacks the hits of a unit get, and what those add to its price.

#pragma once

#include "daemon/stacks/options.h"
#include "daemon/subscriptions/unit.h"

namespace tracerd::subscriptions {

// Adds a StackPlan to `planned`, unless its hits get no stacks.
void PlanStacks(const Unit& unit, stacks::Options options, PlannedUnit& planned);

}  // namespace tracerd::subscriptions
