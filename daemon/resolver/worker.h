// The symbol worker's process. It reads untrusted files, so it has no privilege, opens nothing by
// itself, and is capped in memory and time.

#pragma once

#include <cstdint>

namespace tracerd::resolver {

inline constexpr char kWorkerMode[] = "--symbol-worker";
inline constexpr uint64_t kWorkerMemoryBytes = uint64_t{4} << 30;
inline constexpr unsigned kWorkerTimeS = 300;  // for one question, without its downloads
inline constexpr int kExitOutOfMemory = 12;

// Answers questions until the daemon hangs up, and returns the exit status.
int RunWorker();

}  // namespace tracerd::resolver
