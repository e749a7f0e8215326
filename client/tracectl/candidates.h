// The names that a daemon or a recording knows, for completion.

#pragma once

#include <string>
#include <vector>

#include "client/tracectl/verb.h"
#include "tracerd/client/probe.h"

namespace tracerd::tracectl {

// What the words before the one to complete have said.
struct LineSoFar {
  Invocation invocation;
  client::Scope scope;
  std::string recorder;
  std::vector<std::string> recordings;
};

// Whole words of that kind. Not all of them need begin with `typed`.
std::vector<std::string> Candidates(Completes kind, const std::string& typed,
                                    const LineSoFar& line);

}  // namespace tracerd::tracectl
