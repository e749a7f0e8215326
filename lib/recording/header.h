// The frame that begins a recording.

#pragma once

#include <string>

#include "lib/base/status.h"
#include "tracerd/v1/recording.pb.h"

namespace tracerd::recording {

// Has this program's version, this machine's name and kernel, and the present as both its times.
v1::RecordingHeader NewHeader();

std::string EncodeHeader(const v1::RecordingHeader& header);

// Reads only the first frame of a regular file, and does not move its position.
absl::StatusOr<v1::RecordingHeader> ReadHeader(int fd);

}  // namespace tracerd::recording
