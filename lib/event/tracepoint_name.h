// The suffixes of a tracepoint's name, which let one stream hold more than its target's events.
//
// An analysis of a target often needs what others did to it, such as who woke it or who freed its
// memory. "kmem:kfree/all" is an event of its own beside "kmem:kfree", so a reader can tell them
// apart, in a recording too.

#pragma once

#include <string_view>

namespace tracerd::event {

inline constexpr std::string_view kEverywhereSuffix = "/all";
inline constexpr std::string_view kNoStackSuffix = "/nostack";

struct TracepointName {
  std::string_view base;    // such as "kmem:kfree"; may be a glob
  std::string_view suffix;  // may be empty

  // On the whole machine, whatever the target, and in the daemon and its clients too.
  bool everywhere() const { return suffix == kEverywhereSuffix; }
  bool stackless() const { return !suffix.empty(); }
};

inline TracepointName SplitTracepointName(std::string_view name) {
  for (const std::string_view suffix : {kEverywhereSuffix, kNoStackSuffix}) {
    if (name.ends_with(suffix)) return {name.substr(0, name.size() - suffix.size()), suffix};
  }
  return {name, {}};
}

}  // namespace tracerd::event
