// Names for kernel addresses.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tracerd::kernel {

class SymbolTable {
 public:
  // `kallsyms` is the text of /proc/kallsyms.
  explicit SymbolTable(std::string_view kallsyms);

  // "vfs_read+0x1c", or nothing for an address outside the code of the kernel and its modules.
  std::optional<std::string> Name(uint64_t address) const;

 private:
  struct Symbol {
    uint64_t address;
    uint32_t name_offset;
    bool code;
  };

  std::vector<Symbol> symbols_;
  std::string names_;
};

}  // namespace tracerd::kernel
