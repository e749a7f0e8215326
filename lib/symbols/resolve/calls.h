// What is special about the probes of a call tree: those with `$call`, and those at `@plt`.

#pragma once

#include <vector>

#include "lib/spec/probe.h"
#include "lib/symbols/places/locate.h"
#include "lib/symbols/resolve/catalog.h"
#include "tracerd/internal/worker.pb.h"

namespace tracerd::symbols {

bool HasCallArgument(const spec::Probe& probe);

// Like Locate(), and also for imports. With `$call`, a glob leaves out the C runtime's start-up
// code, and it is no error that a function has no return.
absl::StatusOr<std::vector<Placement>> LocateProbe(Catalog& catalog, const Subject& subject,
                                                   SourceFinder& sources, const spec::Probe& probe,
                                                   const internal::Question& question,
                                                   const LocateOptions& options);

// Sets `call_role` and `precedence`.
void SetCallRole(const spec::Place& place, internal::ResolvedProbe& probe);

}  // namespace tracerd::symbols
