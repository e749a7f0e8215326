// Writes a stream's messages to a recording as they are read.

#pragma once

#include <memory>

#include "client/response_reader.h"
#include "lib/recording/writer.h"

namespace tracerd::client::internal {

// Passes on the messages of `source`, with the losses of the disk added to them and to the summary.
// A thread of its own closes the chunk that is open while `source` has nothing to give.
std::unique_ptr<ResponseReader> TeeToRecording(std::unique_ptr<ResponseReader> source,
                                               recording::FileWriter writer);

}  // namespace tracerd::client::internal
