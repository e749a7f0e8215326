#include "client/profile/fold.h"

#include <algorithm>
#include <map>
#include <utility>

namespace tracerd::profile {
namespace {

struct Branch {
  TreeNode node;
  std::vector<uint32_t> children;
};

// The first is above the roots.
std::vector<Branch> Grow(const Profile& profile, uint32_t series, const TreeOptions& options) {
  std::vector<Branch> branches(1);
  // A profile keeps each text once, so its address stands for it.
  absl::flat_hash_map<std::pair<uint32_t, const char*>, uint32_t> ids;
  std::vector<uint32_t> frames;
  for (const Sample& sample : profile.samples()) {
    if (sample.series != series) continue;
    uint32_t at = 0;
    const auto descend = [&](std::string_view name, const client::Frame* frame) {
      const auto [entry, is_new] = ids.try_emplace(std::pair(at, name.data()), branches.size());
      if (is_new) {
        branches[at].children.push_back(entry->second);
        branches.push_back({{name, frame, at == 0 ? 0 : branches[at].node.depth + 1}});
      }
      at = entry->second;
      branches[at].node.total += sample.amount;
    };
    if (options.by_comm) descend(profile.threads()[sample.thread].comm, nullptr);
    profile.FramesOf(sample, frames);
    if (options.inverted) std::ranges::reverse(frames);
    for (const uint32_t id : frames) descend(profile.frames()[id].function, &profile.frames()[id]);
    branches[at].node.self += sample.amount;
  }
  return branches;
}

}  // namespace

std::vector<FoldedStack> Fold(const Profile& profile, std::span<const uint32_t> series) {
  std::map<std::pair<std::string_view, std::vector<std::string_view>>, Amount> amounts;
  std::vector<uint32_t> frames;
  for (const Sample& sample : profile.samples()) {
    if (std::ranges::count(series, sample.series) == 0) continue;
    profile.FramesOf(sample, frames);
    std::vector<std::string_view> functions;
    functions.reserve(frames.size());
    for (const uint32_t id : frames) functions.push_back(profile.frames()[id].function);
    amounts[{profile.threads()[sample.thread].comm, std::move(functions)}] += sample.amount;
  }
  std::vector<FoldedStack> stacks;
  while (!amounts.empty()) {
    auto entry = amounts.extract(amounts.begin());
    stacks.push_back({entry.key().first, std::move(entry.key().second), entry.mapped()});
  }
  return stacks;
}

std::vector<TreeNode> MakeTree(const Profile& profile, uint32_t series,
                               const TreeOptions& options) {
  std::vector<Branch> branches = Grow(profile, series, options);
  const double least =
      options.least_share * static_cast<double>(profile.series()[series].total.weight);
  const auto comes_later = [&](uint32_t a, uint32_t b) {
    const TreeNode &first = branches[a].node, &second = branches[b].node;
    if (options.by_name || first.total.weight == second.total.weight)
      return first.name > second.name;
    return first.total.weight < second.total.weight;
  };
  std::vector<TreeNode> nodes;
  for (std::vector<uint32_t> pending = {0}; !pending.empty();) {
    const uint32_t at = pending.back();
    pending.pop_back();
    if (at != 0) nodes.push_back(branches[at].node);
    std::ranges::sort(branches[at].children, comes_later);
    for (const uint32_t child : branches[at].children) {
      if (static_cast<double>(branches[child].node.total.weight) >= least) pending.push_back(child);
    }
  }
  return nodes;
}

}  // namespace tracerd::profile
