// Makes a fetch plan safe to show to someone who must not see other probes' data.
//
// When a pointer on the way to a value cannot be read, the kernel leaves whatever an earlier hit of
// any probe put there. The worker's plans check their pointers, but a user's file may have taken
// the worker over, so this adds checks of its own.

#pragma once

#include "lib/base/status.h"
#include "tracerd/internal/resolved.pb.h"

namespace tracerd::resolver {

// Afterwards, whatever is read from a capture at the end of a chain is missing unless each pointer
// of that chain was captured too, and is not zero, which is what a failed last read gives.
absl::Status WithholdUnverified(internal::ResolvedProbe& probe);

}  // namespace tracerd::resolver
