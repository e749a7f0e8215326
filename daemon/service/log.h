// The daemon's log, which goes to standard error. Where that is the journal, each line starts with
// its priority, and has no time of its own.

#pragma once

#include <string>
#include <string_view>

namespace tracerd::service {

// Sets spdlog's default logger. Call it once, before any thread starts.
void StartLog(const std::string& level);

// Says why the daemon gives up, as "tracerd: MESSAGE", at any level and also before StartLog().
void LogLastWords(std::string_view message);

}  // namespace tracerd::service
