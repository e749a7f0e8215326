// A profile as rows: how much happened in each function, line, file or process, and below it.

#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "client/profile/profile.h"

namespace tracerd::profile {

enum class Key : uint8_t { kComm, kPid, kTid, kModule, kFile, kFunction, kLine };

// The parts that its keys do not ask for are empty or zero. A pid comes with its host, a tid with
// its pid, a function or a file with its module, and a line with its file.
struct RankedRow {
  Thread thread;
  client::Frame frame;
  Amount self;      // of events whose innermost frame is here
  Amount children;  // of events that have any frame here, so it includes `self`
};

// The heaviest first.
std::vector<RankedRow> Rank(const Profile& profile, uint32_t series, std::span<const Key> keys,
                            bool by_children);

}  // namespace tracerd::profile
