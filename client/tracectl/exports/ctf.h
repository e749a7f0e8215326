// A stream as a folder in the Common Trace Format 1.8, for babeltrace2 and Trace Compass.

#pragma once

#include <memory>
#include <string>

#include "client/tracectl/output/output.h"
#include "client/tracectl/stream_consumer.h"

namespace tracerd::tracectl {

// It makes `folder`, or replaces a trace of its own that is there. Nothing goes to `output`.
std::unique_ptr<StreamConsumer> MakeCtfWriter(Output& output, std::string folder);

}  // namespace tracerd::tracectl
