// Moves a site to a cheaper instruction without changing what it reports.
//
// The plan is compiled for the plain address and then rewritten, so that the debug data of the
// later instruction, where variables may have new values, plays no part.

#pragma once

#include "lib/symbols/places/placement.h"
#include "tracerd/internal/plan.pb.h"

namespace tracerd::symbols {

// Changes both, or neither if something that the plan reads would be gone.
void MoveIfCheaper(Program& program, Site& site, internal::FetchPlan& plan);

}  // namespace tracerd::symbols
