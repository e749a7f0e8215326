// Stacks that outlive their batches. Equal ones share an address, so that can be a key.

#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_set.h"
#include "client/tracectl/ranking/ranking.h"
#include "tracerd/client/event.h"

namespace tracerd::tracectl {

inline constexpr size_t kMaxKeptStacks = 100'000;

// Stacks are equal if they pass the same places of the same files, wherever those are mapped.
class StackTable {
 public:
  void Begin(const client::Batch& batch) { of_batch_.assign(batch.stacks().size(), nullptr); }

  // `event` is of the last batch. Null if it has no stack, or if the table is full.
  const client::Stack* Keep(const client::Event& event);

  bool full() const { return full_; }

 private:
  struct Kept {
    std::vector<client::Frame> frames;
    client::Stack stack;
  };

  // The function, module and place of each frame. The texts are interned.
  using Content =
      std::pair<client::StackCut, std::vector<std::tuple<const void*, const void*, uint64_t>>>;

  const client::Stack* Find(const client::Stack& stack);
  std::string_view Intern(std::string_view text) {
    const auto found = texts_.find(absl::string_view(text.data(), text.size()));
    return found != texts_.end() ? *found : *texts_.insert(std::string(text)).first;
  }

  absl::node_hash_set<std::string> texts_;
  std::deque<Kept> kept_;
  absl::flat_hash_map<Content, const client::Stack*> by_content_;
  std::vector<const client::Stack*> of_batch_;
  bool full_ = false;
};

// Gives `label` the stack, as lines below it and as keys of its record. `stack` may be null.
void AddStack(const client::Stack* stack, Label& label);

}  // namespace tracerd::tracectl
