// User names and numbers.

#pragma once

#include <cstdint>
#include <string>

#include "lib/base/status.h"

namespace tracerd::kernel {

// `user` is a name, or a number, which need not have an account.
absl::StatusOr<uint32_t> FindUser(const std::string& user);

// The user who logged in to start this process, which sudo does not change; or else `uid`'s name.
std::string LoginUser(uint32_t pid, uint32_t uid);

}  // namespace tracerd::kernel
