// A profile in the forms that other tools read.

#pragma once

#include <string>

#include "client/profile/profile.h"
#include "lib/base/status.h"

namespace tracerd::tracectl {

// A line for each stack: "comm;outer;inner 12". With several series, each begins with its name.
std::string FoldedText(const profile::Profile& profile);

// An SVG that needs nothing else. A click zooms, and names can be searched.
std::string FlameGraph(const profile::Profile& profile, bool complete);

// pprof's profile.proto, compressed with gzip.
absl::StatusOr<std::string> PprofFile(const profile::Profile& profile, bool complete);

}  // namespace tracerd::tracectl
