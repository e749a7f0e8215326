// Runs `kmem`: pairs the target's kernel allocations with their frees, whoever makes those.

#pragma once

#include <cstdint>
#include <string_view>

#include "client/tracectl/options.h"
#include "client/tracectl/ranking/ranking.h"

namespace tracerd::tracectl {

enum class KmemKey : uint8_t { kSite, kAllocation, kStack };

absl::StatusOr<KmemKey> ParseKmemKey(std::string_view text);

struct KmemSettings {
  StreamSettings stream;
  RankSettings rank;
  KmemKey by = KmemKey::kSite;
};

absl::StatusOr<int> RunKmem(const Invocation& invocation, KmemSettings& settings);

}  // namespace tracerd::tracectl
