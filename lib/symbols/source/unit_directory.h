// Which units of a kernel have which functions, so that a probe reads a few units and not
// thousands. The daemon keeps it on disk under the kernel's build id.

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/symbols/files/elf_file.h"
#include "lib/symbols/files/host.h"

namespace tracerd::symbols {

class UnitDirectory {
 public:
  // A stored one that is damaged or of another version is made again. Nothing if ScanUnits() fails.
  static std::optional<UnitDirectory> Of(Host& host, const ElfFile& file);

  // Each gives the offsets of the units' own entries, perhaps more than once.
  std::vector<uint32_t> WithFunction(std::string_view name) const;
  std::vector<uint32_t> WithFunctions(const std::function<bool(std::string_view)>& wanted) const;
  std::vector<uint32_t> Named(const std::function<bool(std::string_view)>& wanted) const;

 private:
  struct Entry {
    std::string_view name;
    std::string_view units;
  };

  explicit UnitDirectory(std::string bytes) : bytes_(std::move(bytes)) {}
  uint32_t WordAt(size_t index) const;
  Entry EntryAt(size_t index) const;
  std::vector<uint32_t> Select(size_t begin, size_t end,
                               const std::function<bool(std::string_view)>& wanted) const;

  // Words of 32 bits: a checksum of the rest, the version, the size of .debug_info, the number of
  // functions and the number of all entries. Then where each entry begins, and the last one ends.
  // An entry is a name, a NUL and its units. Functions come first, by name, and then units.
  std::string bytes_;
};

}  // namespace tracerd::symbols
