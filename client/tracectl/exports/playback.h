// The checks that `script` and `report` share.

#pragma once

#include <string>

#include "client/tracectl/verb.h"
#include "tracerd/client/recording.h"

namespace tracerd::tracectl {

// Each word is one more file if it names a recording, and otherwise an event.
absl::Status TakePlaybackWords(const Invocation& invocation, const std::string& verb,
                               client::Playback& playback);

// Refuses a terminal.
absl::Status CheckBinaryOutput(const Invocation& invocation, const std::string& path);

}  // namespace tracerd::tracectl
