// Figures by key, in bounded memory.

#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace tracerd::tracectl {

inline constexpr size_t kMaxGroups = 250'000;

// A group keeps its address. Keys beyond the limit share one group, so that totals stay right. `T`
// has a `bool other`, which marks that one.
template <typename Key, typename T>
class Groups {
 public:
  // `make` gives the group of a new key.
  template <typename Make>
  T& Find(const Key& key, const Make& make) {
    if (const auto found = index_.find(key); found != index_.end()) return *found->second;
    if (groups_.size() < kMaxGroups) return *(index_[key] = &groups_.emplace_back(make()));
    if (!full()) groups_.emplace_back().other = true;
    return groups_.back();
  }

  bool full() const { return groups_.size() > kMaxGroups; }

  // In the order of their first use.
  std::vector<const T*> All() const {
    std::vector<const T*> all;
    all.reserve(groups_.size());
    for (const T& group : groups_) all.push_back(&group);
    return all;
  }

 private:
  absl::flat_hash_map<Key, T*> index_;
  std::deque<T> groups_;
};

}  // namespace tracerd::tracectl
