#include "lib/symbols/values/read_merging.h"

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace tracerd::symbols::values {
namespace {

using internal::Capture;

struct Word {
  int64_t offset = 0;
  uint32_t size = 0;
  int capture = 0;

  auto operator<=>(const Word&) const = default;
};

// Where the bytes of an old capture are now.
struct Moved {
  uint32_t capture = 0;
  uint32_t position = 0;
};

// All of a capture that says which pointer it is behind.
std::string WayTo(Capture capture) {
  capture.mutable_offsets()->RemoveLast();
  capture.clear_size();
  capture.clear_is_signed();
  return capture.SerializeAsString();
}

// The last word may be the last of its page, so no unit may join it to what follows. Nor may one be
// larger than a word, as the words after a variable index need not all exist.
void AddBlock(const internal::FetchPlan& plan, std::span<const Word> words, int64_t end,
              internal::FetchPlan& merged, std::vector<Moved>& moved) {
  Capture block = plan.captures(words[0].capture);
  uint32_t unit = sizeof(uint64_t);
  for (const Word& word : words) {
    const auto position = static_cast<uint32_t>(word.offset - words[0].offset);
    moved[word.capture] = {static_cast<uint32_t>(merged.captures_size()), position};
    while (word.size % unit != 0 || position % unit != 0) unit /= 2;
  }
  if (words.size() > 1) {
    block.set_shape(internal::SHAPE_BLOCK);
    block.set_size(end - words[0].offset);
    block.set_unit(unit);
    block.clear_is_signed();
  }
  *merged.add_captures() = std::move(block);
}

void Renumber(const std::vector<Moved>& moved, internal::FetchPlan& plan) {
  for (internal::Node& node : *plan.mutable_nodes()) {
    if (node.operation() != internal::OPERATION_READ) continue;
    node.set_value(node.value() + moved[node.capture()].position);
    node.set_capture(moved[node.capture()].capture);
  }
  for (internal::LeafPlan& leaf : *plan.mutable_leaves()) {
    for (internal::Span& span : *leaf.mutable_spans()) {
      if (span.has_block()) span.set_block(moved[span.block()].capture);
      if (span.has_text()) span.set_text(moved[span.text()].capture);
      if (span.check() != internal::FAULT_CHECK_WITNESSES) continue;
      span.set_first_witness(moved[span.first_witness()].capture);
      span.set_last_witness(moved[span.last_witness()].capture);
    }
  }
}

}  // namespace

internal::FetchPlan MergeReads(const internal::FetchPlan& plan, uint32_t max_gap) {
  internal::FetchPlan merged = plan;
  merged.clear_captures();
  std::vector<Moved> moved(plan.captures_size());
  std::map<std::string, std::vector<Word>> groups;
  for (int i = 0; i < plan.captures_size(); ++i) {
    const Capture& capture = plan.captures(i);
    if (capture.shape() == internal::SHAPE_WORD && !capture.offsets().empty()) {
      groups[WayTo(capture)].push_back({*capture.offsets().rbegin(), capture.size(), i});
    } else {
      moved[i].capture = merged.captures_size();
      *merged.add_captures() = capture;
    }
  }
  for (auto& [way, all] : groups) {
    std::ranges::sort(all);
    for (std::span<const Word> words = all; !words.empty();) {
      int64_t end = words[0].offset;
      size_t count = 0;
      for (; count < words.size() && words[count].offset <= end + max_gap; ++count) {
        end = std::max(end, words[count].offset + words[count].size);
      }
      AddBlock(plan, words.first(count), end, merged, moved);
      words = words.subspan(count);
    }
  }
  Renumber(moved, merged);
  return merged;
}

}  // namespace tracerd::symbols::values
