// Recorders, snapshots and targets, for people and as JSON.

#pragma once

#include <string>

#include "client/tracectl/output/json.h"
#include "tracerd/client/recording.h"

namespace tracerd::tracectl {

// In the words of the options that select it.
std::string DescribeTarget(const client::Target& target);

// Indented lines with a recorder's definition, and what is wrong with it.
std::string DescribeRecorder(const client::Recorder& recorder);

JsonObject TargetJson(const client::Target& target);
JsonObject RecordingJson(const client::RecordingInfo& recording);
JsonObject RecorderRecord(const client::Recorder& recorder);
JsonObject SnapshotRecord(const client::Snapshot& snapshot);

}  // namespace tracerd::tracectl
