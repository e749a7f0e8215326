#include "lib/symbols/stacks/jit_names.h"

#include <unistd.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/event/stack_table.h"

namespace tracerd::symbols {
namespace {

constexpr size_t kBlockBytes = size_t{64} << 10;
constexpr size_t kTailBytes = 64;
constexpr size_t kMaxFunctions = size_t{1} << 20;
constexpr uint64_t kMaxFileBytes = uint64_t{1} << 30;

std::string ReadAt(int fd, uint64_t offset, size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(std::max<ssize_t>(0, pread(fd, bytes.data(), size, static_cast<off_t>(offset))));
  return bytes;
}

std::optional<uint64_t> TakeNumber(std::string_view& line) {
  std::string_view word = line.substr(0, line.find(' '));
  line = Trim(line.substr(word.size()));
  if (word.starts_with("0x")) word.remove_prefix(2);
  return ParseInteger<uint64_t>(word, 16);
}

}  // namespace

void JitNames::Update(int fd) {
  if (ReadAt(fd, read_bytes_ - tail_.size(), tail_.size()) != tail_) *this = {};
  while (read_bytes_ < kMaxFileBytes) {
    const std::string block = ReadAt(fd, read_bytes_, kBlockBytes);
    // The last line may still be being written. One that fills a block is passed over.
    const size_t whole = block.rfind('\n') + 1;
    const size_t taken = whole == 0 && block.size() == kBlockBytes ? kBlockBytes : whole;
    if (taken == 0) return;
    for (const auto line : Split(std::string_view(block).substr(0, whole), '\n')) AddLine(line);
    read_bytes_ += taken;
    tail_ = block.substr(taken - std::min(taken, kTailBytes), std::min(taken, kTailBytes));
  }
}

void JitNames::AddLine(std::string_view line) {
  const std::optional<uint64_t> start = TakeNumber(line);
  const std::optional<uint64_t> size = TakeNumber(line);
  if (!start || !size || *start + *size <= *start) return;
  auto first = functions_.lower_bound(*start);
  if (first != functions_.begin() && std::prev(first)->second.end > *start) --first;
  functions_.erase(first, functions_.lower_bound(*start + *size));
  if (functions_.size() >= kMaxFunctions) return;
  functions_[*start] = {*start + *size, std::string(line.substr(0, event::kMaxFrameTextBytes + 1))};
}

std::string_view JitNames::At(uint64_t address) const {
  const auto after = functions_.upper_bound(address);
  if (after == functions_.begin() || std::prev(after)->second.end <= address) return "";
  return std::prev(after)->second.name;
}

}  // namespace tracerd::symbols
