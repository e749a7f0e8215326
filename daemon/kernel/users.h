// User names and numbers.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/status.h"

namespace tracerd::kernel {

// `user` is a name, or a number, which need not have an account.
absl::StatusOr<uint32_t> FindUser(const std::string& user);

// Or its number, if it has no account.
std::string UserName(uint32_t uid);

std::optional<uint32_t> FindGroup(const std::string& name);

// The supplementary groups that the peer of a Unix socket had when it connected.
std::vector<uint32_t> PeerGroups(int socket);

// The user who logged in to start this process, which sudo does not change; or else `uid`'s name.
std::string LoginUser(uint32_t pid, uint32_t uid);

}  // namespace tracerd::kernel
