// From a spec to probes that are ready to be defined in the kernel.

#pragma once

#include <vector>

#include "lib/spec/probe.h"
#include "lib/symbols/resolve/catalog.h"
#include "lib/symbols/source/source_text.h"
#include "tracerd/internal/worker.pb.h"

namespace tracerd::symbols {

absl::StatusOr<std::vector<internal::ResolvedProbe>> ResolveProbes(
    Catalog& catalog, const Subject& subject, SourceFinder& sources, const spec::Probe& probe,
    const internal::Question& question);

}  // namespace tracerd::symbols
