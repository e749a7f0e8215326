#include "client/web/flame_record.h"

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "client/profile/fold.h"

namespace tracerd::web {

using tracectl::JsonObject;

JsonObject FlameJson(const profile::Profile& profile) {
  std::vector<std::string> names;
  std::map<std::string, size_t> positions;
  std::vector<JsonObject> nodes;
  const auto add = [&](uint32_t depth, std::string name, uint64_t count) {
    const auto [entry, is_new] = positions.try_emplace(name, names.size());
    if (is_new) names.push_back(std::move(name));
    nodes.push_back(
        JsonObject().Add("depth", depth).Add("name", entry->second).Add("count", count));
  };
  for (uint32_t series = 0; series < profile.series().size(); ++series) {
    add(0, profile.series()[series].Name(), profile.series()[series].total.count);
    for (const profile::TreeNode& node : MakeTree(profile, series, {.by_comm = true})) {
      const bool kernel = node.frame != nullptr && node.frame->kernel;
      add(node.depth + 1, std::string(node.name) + (kernel ? " [kernel]" : ""), node.total.count);
    }
  }
  return JsonObject()
      .Add("names", names)
      .Add("nodes", nodes)
      .AddIfSet("overflowed", profile.overflowed());
}

}  // namespace tracerd::web
