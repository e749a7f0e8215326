// The course of a verb that reads a stream, live or recorded, from holding the command to the exit
// status.

#pragma once

#include <functional>
#include <memory>

#include "client/tracectl/connect.h"
#include "client/tracectl/options.h"
#include "client/tracectl/output/output.h"
#include "client/tracectl/stream_consumer.h"
#include "client/tracectl/verb.h"

namespace tracerd::tracectl {

using MakeConsumer = std::function<std::unique_ptr<StreamConsumer>(Output& output)>;

// Call it before any thread exists.
absl::StatusOr<int> RunStream(const Invocation& invocation, const StreamSettings& settings,
                              Needs needs, const MakeConsumer& make_consumer);

// The same, for a verb that prints the events.
absl::StatusOr<int> PrintStream(const Invocation& invocation, const StreamSettings& settings,
                                Needs needs);

}  // namespace tracerd::tracectl
