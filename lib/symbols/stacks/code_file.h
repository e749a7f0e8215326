// A program or library in which stacks are unwound. What is worked out for an address is kept, so
// that a frame which was seen before costs one lookup.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "lib/symbols/files/binary.h"
#include "lib/symbols/stacks/frame_rule.h"
#include "lib/symbols/stacks/source_index.h"

namespace tracerd::symbols {

// All that is known of one instruction.
struct Spot {
  std::optional<FrameRule> rule;
  std::vector<SourceFrame> frames;  // as SourceIndex::FramesAt() gives them
};

class CodeFile {
 public:
  // Each gives null for what is no ELF file of this machine.
  static std::unique_ptr<CodeFile> Read(Host& host, const OpenedFile& file);
  static std::unique_ptr<CodeFile> OwnVdso(Host& host);

  CodeFile(Host& host, Location location, std::unique_ptr<ElfFile> elf);

  const std::string& build_id() const { return binary_.elf()->build_id(); }
  bool go() const { return binary_.go(); }
  size_t spot_count() const { return spots_.size(); }

  // `offset` is a position in the file. The result lasts as long as this does.
  const Spot& At(uint64_t offset, uint32_t probed_line);

 private:
  std::optional<FrameRule> RuleAt(uint64_t address);
  std::optional<FrameRule> GuessRuleAt(uint64_t address);
  std::string NameAt(uint64_t address);

  Binary binary_;
  SourceIndex source_;
  absl::node_hash_map<std::pair<uint64_t, uint32_t>, Spot> spots_;
};

}  // namespace tracerd::symbols
