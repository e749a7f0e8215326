// A profile as tables and call trees, in text and in JSON.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/profile/ranking.h"
#include "client/tracectl/verb.h"
#include "tracerd/client/subscription.h"

namespace tracerd::tracectl {

enum class TreeForm : uint8_t { kNone, kCallees, kCallers };

struct ListingSettings {
  std::vector<profile::Key> keys;  // none means the function
  bool by_children = false;
  bool has_callers = true;      // otherwise a stack is only a function and what is inlined into it
  uint64_t limit = UINT64_MAX;  // of each table's rows
  TreeForm tree = TreeForm::kNone;
  std::optional<double> least_share;  // of a tree's nodes
};

// --sort, --children and --limit.
std::vector<Option> TableOptions(ListingSettings& settings);
// --tree and --min-share.
std::vector<Option> TreeOptions(ListingSettings& settings);

std::string ListingText(const profile::Profile& profile, const ListingSettings& settings);

// One record for each series. `final` tells one of the whole stream from one of an interval.
std::string ListingRecords(const profile::Profile& profile, const ListingSettings& settings,
                           bool final);

// On standard error: what the profile could not hold, and what its stream lacked besides events.
void SayShortcomings(const profile::Profile& profile, const client::Summary& summary);

}  // namespace tracerd::tracectl
