// Names for the frames of the running kernel: from kallsyms, and from its debug file if that is
// installed.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "lib/symbols/files/binary.h"
#include "lib/symbols/stacks/source_index.h"

namespace tracerd::symbols {

struct KernelSpot {
  std::string_view module;          // "[kernel]", or such as "[ext4]"
  std::vector<SourceFrame> frames;  // as SourceIndex::FramesAt() gives them
};

class KernelCode {
 public:
  explicit KernelCode(Host& host);

  // The result lasts until the next call of EndQuestion().
  const KernelSpot& At(uint64_t address);

  // Modules and BPF programs come and go, so kallsyms is read again after a while if they are seen.
  void EndQuestion();

 private:
  struct Entry {
    uint64_t address;
    std::string_view name;  // empty for data
    std::string_view module;
  };

  void ReadSymbols();

  Host& host_;
  std::string text_;
  std::vector<Entry> entries_;  // by address
  uint64_t text_address_ = 0;
  uint64_t read_ns_ = 0;
  bool seen_outside_ = false;
  std::unique_ptr<Binary> vmlinux_;
  std::optional<SourceIndex> source_;
  absl::node_hash_map<uint64_t, KernelSpot> spots_;
};

}  // namespace tracerd::symbols
