// The call stacks of a batch of columns: building, checking and reading their table.

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "lib/base/status.h"
#include "lib/event/batch_reader.h"
#include "tracerd/v1/stream.pb.h"

namespace tracerd::event {

inline constexpr size_t kMaxStackFrames = 512;  // with the inlined ones
inline constexpr size_t kMaxFrameTextBytes = 1024;
inline constexpr size_t kMaxTableFrames = 262'144;
inline constexpr size_t kMaxTableBytes = size_t{3} << 20;

// Keeps each text, frame and stack once. Each Add gives an index in the table.
class StackTableBuilder {
 public:
  StackTableBuilder() { AddName(""); }

  // A text over the limit is cut, and then ends in "...".
  uint32_t AddName(std::string_view text);
  uint32_t AddFrame(const v1::PackedFrame& frame);
  uint16_t AddStack(std::span<const uint32_t> frames, v1::StackCut cut);
  void AddEvent(uint16_t stack);

  // Whether one more stack of the greatest size could pass a limit of the table.
  bool full() const;

  v1::StackTable Finish() && { return std::move(table_); }

 private:
  using FrameKey = std::tuple<uint64_t, uint64_t, uint32_t, uint32_t, uint32_t, uint32_t, bool>;

  v1::StackTable table_;
  absl::flat_hash_map<std::string, uint32_t> names_;
  absl::flat_hash_map<FrameKey, uint32_t> frames_;
  absl::flat_hash_map<std::vector<uint32_t>, uint16_t> stacks_;  // by frames, and then the cut
  std::vector<uint32_t> key_;
  size_t bytes_ = 0;
  size_t frames_in_stacks_ = 0;
};

// Whether every index in a table for so many events is in range, and every limit is kept.
bool IsSound(const v1::StackTable& table, size_t events);

// The rest trusts the table.

inline uint16_t StackIndexOf(const v1::StackTable& table, size_t event) {
  const std::string& indexes = table.stack_index();
  return indexes.empty() ? kNoStack : Load<uint16_t>(indexes.data() + event * sizeof(uint16_t));
}

v1::Stack UnpackStack(const v1::StackTable& table, uint16_t stack);

// The table for those events alone. It has no name that they do not use.
v1::StackTable SelectStacks(const v1::StackTable& table, std::span<const uint32_t> events);

// Adds the batch's dropped and cut stacks to an account. It takes any batch, checked or not.
void CountStacks(const v1::Batch& batch, v1::Summary& summary);

}  // namespace tracerd::event
