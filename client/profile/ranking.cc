#include "client/profile/ranking.h"

#include <algorithm>
#include <tuple>

namespace tracerd::profile {
namespace {

auto Identity(const Thread& of) { return std::tuple(of.comm, of.host, of.pid, of.tid); }
auto Identity(const client::Frame& of) {
  return std::tuple(of.function, of.file, of.line, of.module);
}

// Gives the same number to the items that `reduce` makes the same.
template <typename T>
struct Classes {
  template <typename Reduce>
  Classes(const std::vector<T>& items, Reduce reduce) {
    absl::flat_hash_map<decltype(Identity(T())), uint32_t> ids;
    for (const T& item : items) {
      const T reduced = reduce(item);
      const auto [entry, is_new] = ids.try_emplace(Identity(reduced), members.size());
      if (is_new) members.push_back(reduced);
      of.push_back(entry->second);
    }
  }

  std::vector<uint32_t> of;  // by the item's position
  std::vector<T> members;
};

}  // namespace

std::vector<RankedRow> Rank(const Profile& profile, uint32_t series, std::span<const Key> keys,
                            bool by_children) {
  const auto has = [&](auto... any) { return (... || (std::ranges::count(keys, any) != 0)); };
  const Classes<Thread> threads(profile.threads(), [&](const Thread& thread) {
    return Thread{has(Key::kPid, Key::kTid) ? thread.host : "",
                  has(Key::kPid, Key::kTid) ? thread.pid : 0, has(Key::kTid) ? thread.tid : 0,
                  has(Key::kComm) ? thread.comm : ""};
  });
  const Classes<client::Frame> places(profile.frames(), [&](const client::Frame& frame) {
    return client::Frame{
        .function = has(Key::kFunction) ? frame.function : "",
        .file = has(Key::kFile, Key::kLine) ? frame.file : "",
        .module = has(Key::kModule, Key::kFile, Key::kFunction, Key::kLine) ? frame.module : "",
        .line = has(Key::kLine) ? frame.line : 0};
  });
  std::vector<RankedRow> rows;
  std::vector<const Sample*> last_counted;  // recursion must not count a sample twice
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> ids;
  std::vector<uint32_t> frames;
  for (const Sample& sample : profile.samples()) {
    if (sample.series != series) continue;
    profile.FramesOf(sample, frames);
    uint32_t row = 0;
    for (const uint32_t frame : frames) {
      const std::pair key(threads.of[sample.thread], places.of[frame]);
      row = ids.try_emplace(key, rows.size()).first->second;
      if (row == rows.size()) {
        rows.push_back({threads.members[key.first], places.members[key.second]});
        last_counted.push_back(nullptr);
      }
      if (std::exchange(last_counted[row], &sample) != &sample) rows[row].children += sample.amount;
    }
    rows[row].self += sample.amount;
  }
  const auto weights = [&](const RankedRow& row) {
    return by_children ? std::pair(row.children.weight, row.self.weight)
                       : std::pair(row.self.weight, row.children.weight);
  };
  std::ranges::sort(rows, [&](const RankedRow& a, const RankedRow& b) {
    return std::tuple(weights(b), Identity(a.thread), Identity(a.frame)) <
           std::tuple(weights(a), Identity(b.thread), Identity(b.frame));
  });
  return rows;
}

}  // namespace tracerd::profile
