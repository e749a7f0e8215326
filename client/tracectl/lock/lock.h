// Runs `lock`: pairs the beginning and the end of each wait for a kernel lock or a futex.

#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "client/tracectl/options.h"
#include "client/tracectl/ranking/ranking.h"

namespace tracerd::tracectl {

enum class LockKey : uint8_t { kLock, kCaller, kStack };
enum class LockSpace : uint8_t { kKernel, kUser };

absl::StatusOr<LockKey> ParseLockKey(std::string_view text);
absl::StatusOr<LockSpace> ParseLockSpace(std::string_view text);

struct LockSettings {
  StreamSettings stream;
  RankSettings rank;
  std::vector<LockKey> by;        // empty for the lock and the caller
  std::optional<LockSpace> only;  // unset for both
  bool conditions = false;
  std::chrono::nanoseconds slower_than{};
};

absl::StatusOr<int> RunLock(const Invocation& invocation, LockSettings& settings);

}  // namespace tracerd::tracectl
