// A stream as a trace in Perfetto's protobuf format: calls are slices on their threads' tracks, and
// other events are instants.

#pragma once

#include <memory>

#include "client/tracectl/output/output.h"
#include "client/tracectl/stream_consumer.h"
#include "tracerd/client/recording.h"

namespace tracerd::tracectl {

std::unique_ptr<StreamConsumer> MakePerfettoWriter(Output& output,
                                                   const client::Playback& playback);

}  // namespace tracerd::tracectl
