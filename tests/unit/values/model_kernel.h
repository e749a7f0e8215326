// Plays the kernel: carries out the text of a probe's definition on made-up registers and memory.

#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "lib/arch/registers.h"
#include "lib/tracefs/format.h"

namespace tracerd {

struct ModelMachine {
  static constexpr uint64_t kStart = 0x10000;

  std::array<uint64_t, arch::kRegisterCount> registers{};
  std::string memory;  // from kStart on; nothing else can be read

  std::optional<uint64_t> Read(uint64_t address, size_t size) const;
};

class ModelProbe {
 public:
  // `definition` is "PLACE NAME=SOURCE:TYPE...".
  explicit ModelProbe(std::string_view definition);

  const tracefs::Format& format() const { return format_; }

  // As a uprobe does, it stores zeros if a last read fails, and leaves stale bytes if the way to it
  // does.
  std::string Hit(const ModelMachine& machine) const;

 private:
  struct Argument {
    std::string source;
    uint32_t unit = 0;  // zero for a string
    uint32_t offset = 0;
    uint32_t size = 0;
  };

  std::vector<Argument> arguments_;
  tracefs::Format format_;
  uint32_t size_ = 16;
};

}  // namespace tracerd
