// The secret that a request must show.

#pragma once

#include <string>
#include <string_view>

#include "lib/base/status.h"

namespace tracerd::serve {

absl::StatusOr<std::string> MakeToken();
absl::StatusOr<std::string> ReadToken(const std::string& path);

// Takes a time that tells nothing of either.
bool IsSameSecret(std::string_view one, std::string_view other);

// Another secret, from which the token cannot be found.
std::string DerivedSecret(std::string_view token, std::string_view purpose);

}  // namespace tracerd::serve
