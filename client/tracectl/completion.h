// What a shell offers for the word that is being typed.

#pragma once

#include <span>
#include <string>
#include <vector>

#include "client/tracectl/verb.h"

namespace tracerd::tracectl {

// `words` follow "tracectl", without their quotes, and the last is the one to complete. Gives whole
// words, one to a line, or ":files" alone. What cannot be asked of a daemon is left out quietly.
std::string Complete(std::vector<std::string> words, std::span<const Verb> verbs);

}  // namespace tracerd::tracectl
