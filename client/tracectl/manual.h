// tracectl(1), made from the verbs' own help.

#pragma once

#include <span>
#include <string>

#include "client/tracectl/verb.h"

namespace tracerd::tracectl {

// In roff, for the man macros.
std::string Manual(std::span<const Verb> verbs);

}  // namespace tracerd::tracectl
