// The definition of a recorder: its defaults, its limits, and the processes that it names.

#pragma once

#include <string>

#include "lib/base/status.h"
#include "tracerd/v1/recorder.pb.h"

namespace tracerd::recorders {

inline constexpr size_t kMaxTriggers = 32;

// Checks what can be checked without the machine, and fills in the defaults.
absl::Status Normalize(v1::RecorderSpec& spec);

// Tells the processes and threads that a request names from any that get their ids later.
std::string IdentifyProcesses(const v1::SubscribeRequest& request);

// Leaves out those that have gone since. Returns false if that is all of the target.
bool KeepSurvivors(v1::SubscribeRequest& request, const std::string& identity);

}  // namespace tracerd::recorders
