// The course of `stream` and `trace`, from holding the command to the exit status.

#pragma once

#include "client/tracectl/connect.h"
#include "client/tracectl/options.h"
#include "client/tracectl/verb.h"

namespace tracerd::tracectl {

// Call it before any thread exists.
absl::StatusOr<int> RunStream(const Invocation& invocation, const StreamSettings& settings,
                              Needs needs);

}  // namespace tracerd::tracectl
