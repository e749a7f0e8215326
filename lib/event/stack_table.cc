#include "lib/event/stack_table.h"

#include <algorithm>

#include "lib/base/text.h"

namespace tracerd::event {
namespace {

// On the wire, at most.
constexpr size_t kFrameBytes = 56;
constexpr size_t kIndexBytes = 3;
constexpr size_t kLargestStackBytes =
    kMaxStackFrames * (3 * (kMaxFrameTextBytes + kIndexBytes) + 2 * kFrameBytes);

bool IsSound(const v1::PackedFrame& frame, uint32_t names) {
  return std::max({frame.function(), frame.file(), frame.module(), frame.build_id()}) < names;
}

}  // namespace

uint32_t StackTableBuilder::AddName(std::string_view text) {
  constexpr std::string_view kEllipsis = "...";
  if (text.size() > kMaxFrameTextBytes) {
    return AddName(
        std::string(text.substr(0, kMaxFrameTextBytes - kEllipsis.size())).append(kEllipsis));
  }
  const auto [entry, is_new] =
      names_.try_emplace(absl::string_view(text.data(), text.size()), table_.names_size());
  if (is_new) {
    table_.add_names(entry->first);
    bytes_ += text.size() + kIndexBytes;
  }
  return entry->second;
}

uint32_t StackTableBuilder::AddFrame(const v1::PackedFrame& frame) {
  const FrameKey key(frame.address(), frame.offset(), frame.function(), frame.file(), frame.line(),
                     frame.module(), frame.inlined());
  const auto [entry, is_new] = frames_.try_emplace(key, table_.frames_size());
  // Two builds of one path can differ in nothing else.
  if (!is_new && table_.frames(static_cast<int>(entry->second)).build_id() == frame.build_id()) {
    return entry->second;
  }
  entry->second = table_.frames_size();
  *table_.add_frames() = frame;
  bytes_ += kFrameBytes;
  return entry->second;
}

uint16_t StackTableBuilder::AddStack(std::span<const uint32_t> frames, v1::StackCut cut) {
  key_.assign(frames.begin(), frames.end());
  key_.push_back(cut);
  const auto [entry, is_new] = stacks_.try_emplace(key_, table_.stacks_size());
  if (is_new) {
    v1::PackedStack& stack = *table_.add_stacks();
    stack.mutable_frames()->Add(frames.begin(), frames.end());
    stack.set_cut(cut);
    frames_in_stacks_ += frames.size();
    bytes_ += kIndexBytes * (frames.size() + 3);
  }
  return entry->second;
}

void StackTableBuilder::AddEvent(uint16_t stack) {
  table_.mutable_stack_index()->append(reinterpret_cast<const char*>(&stack), sizeof stack);
  bytes_ += sizeof stack;
}

bool StackTableBuilder::full() const {
  return bytes_ + kLargestStackBytes > kMaxTableBytes ||
         frames_in_stacks_ + kMaxStackFrames > kMaxTableFrames;
}

bool IsSound(const v1::StackTable& table, size_t events) {
  if (table.stack_index().size() != events * sizeof(uint16_t)) return false;
  for (size_t i = 0; i < events; ++i) {
    const uint16_t stack = StackIndexOf(table, i);
    if (stack != kNoStack && stack >= table.stacks_size()) return false;
  }
  const auto is_frame = [&](uint32_t index) {
    return index < static_cast<uint32_t>(table.frames_size());
  };
  size_t frames = 0;
  for (const v1::PackedStack& stack : table.stacks()) {
    const size_t depth = stack.frames_size();
    frames += depth;
    if (depth > kMaxStackFrames || !std::ranges::all_of(stack.frames(), is_frame)) return false;
  }
  const auto is_short = [](const std::string& name) { return name.size() <= kMaxFrameTextBytes; };
  const auto has_names = [&](const v1::PackedFrame& one) {
    return IsSound(one, table.names_size());
  };
  return frames <= kMaxTableFrames && table.stacks_size() < kNoStack &&
         std::all_of(table.names().begin(), table.names().end(), is_short) &&
         std::all_of(table.frames().begin(), table.frames().end(), has_names);
}

v1::Stack UnpackStack(const v1::StackTable& table, uint16_t stack) {
  const auto name = [&](uint32_t index) -> const std::string& {
    return table.names(static_cast<int>(index));
  };
  v1::Stack unpacked;
  unpacked.set_cut(table.stacks(stack).cut());
  for (const uint32_t index : table.stacks(stack).frames()) {
    const v1::PackedFrame& packed = table.frames(static_cast<int>(index));
    v1::Frame& frame = *unpacked.add_frames();
    frame.set_function(name(packed.function()));
    frame.set_file(name(packed.file()));
    frame.set_line(packed.line());
    frame.set_module(name(packed.module()));
    frame.set_build_id(ToUtf8(name(packed.build_id())));
    frame.set_address(packed.address());
    frame.set_offset(packed.offset());
    frame.set_inlined(packed.inlined());
    frame.set_kernel(packed.kernel());
  }
  return unpacked;
}

v1::StackTable SelectStacks(const v1::StackTable& table, std::span<const uint32_t> events) {
  StackTableBuilder builder;
  const auto name = [&](uint32_t index) {
    return builder.AddName(table.names(static_cast<int>(index)));
  };
  std::vector<uint16_t> copies(table.stacks_size(), kNoStack);
  std::vector<uint32_t> frames;
  for (const uint32_t event : events) {
    const uint16_t stack = StackIndexOf(table, event);
    if (stack != kNoStack && copies[stack] == kNoStack) {
      frames.clear();
      for (const uint32_t index : table.stacks(stack).frames()) {
        v1::PackedFrame frame = table.frames(static_cast<int>(index));
        frame.set_function(name(frame.function()));
        frame.set_file(name(frame.file()));
        frame.set_module(name(frame.module()));
        frame.set_build_id(name(frame.build_id()));
        frames.push_back(builder.AddFrame(frame));
      }
      copies[stack] = builder.AddStack(frames, table.stacks(stack).cut());
    }
    builder.AddEvent(stack == kNoStack ? kNoStack : copies[stack]);
  }
  return std::move(builder).Finish();
}

void CountStacks(const v1::Batch& batch, v1::Summary& summary) {
  const v1::StackTable& table = batch.columns().stacks();
  for (size_t i = 0; i < table.stack_index().size() / sizeof(uint16_t); ++i) {
    const uint16_t stack = StackIndexOf(table, i);
    if (stack >= table.stacks_size()) continue;
    const v1::StackCut cut = table.stacks(stack).cut();
    if (cut == v1::STACK_CUT_DROPPED) {
      summary.set_stacks_dropped(summary.stacks_dropped() + 1);
    } else if (cut != v1::STACK_CUT_UNSPECIFIED) {
      summary.set_stacks_cut(summary.stacks_cut() + 1);
    }
  }
}

}  // namespace tracerd::event
