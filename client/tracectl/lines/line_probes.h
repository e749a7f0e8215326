// A probe for each line of a listing.

#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "tracerd/client/client.h"

namespace tracerd::tracectl {

struct LineProbe {
  size_t listing = 0;
  uint32_t line = 0;
  // It follows from the listing alone, so a recording's events can be matched with their lines.
  std::string name;
  std::string spec;
  std::string refusal;  // why it cannot be placed, if it cannot
};

std::vector<LineProbe> ProbesFor(const client::LineList& list);

// Tries them on the daemon, and marks those that it refuses, so that one such line does not cost
// the counts of all the others. Fails if none is left.
absl::Status MarkRefused(const client::Client& client, const client::Scope& scope,
                         std::vector<LineProbe>& probes);

}  // namespace tracerd::tracectl
