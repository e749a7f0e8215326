// A profile by the names of its functions alone: as a list of stacks, and as a tree.

#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "client/profile/profile.h"

namespace tracerd::profile {

// Its text belongs to the profile.
struct FoldedStack {
  std::string_view comm;
  std::vector<std::string_view> functions;  // the outermost first
  Amount amount;
};

// The stacks of these series, sorted by name.
std::vector<FoldedStack> Fold(const Profile& profile, std::span<const uint32_t> series);

struct TreeNode {
  std::string_view name;
  const client::Frame* frame = nullptr;  // one of those with this name; null for a thread's name
  uint32_t depth = 0;
  Amount self;  // of the events whose path ends here
  Amount total;
};

struct TreeOptions {
  bool inverted = false;   // the roots are the innermost functions, and below each are its callers
  bool by_comm = false;    // the roots are the names of threads
  bool by_name = false;    // siblings are in the order of their names, and not of their weights
  double least_share = 0;  // of the whole, below which a node is left out
};

// Each node is followed by its descendants.
std::vector<TreeNode> MakeTree(const Profile& profile, uint32_t series, const TreeOptions& options);

}  // namespace tracerd::profile
