// From the words of `tracectl calls` to the probes that it needs.

#pragma once

#include <string>
#include <vector>

#include "lib/base/status.h"

namespace tracerd::tracectl {

// A word is a place and any further arguments. With `library`, it names imported functions, or a
// library whose functions are meant.
absl::StatusOr<std::vector<std::string>> CallSpecs(const std::vector<std::string>& words,
                                                   bool library);

}  // namespace tracerd::tracectl
