// Tables that a program needs in order to run, and that therefore survive `strip`.

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "lib/symbols/files/elf_file.h"
#include "lib/symbols/files/symbol_table.h"

namespace tracerd::symbols {

struct AddressRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  bool Holds(uint64_t address) const { return address >= begin && address < end; }
  auto operator<=>(const AddressRange&) const = default;
};

// The code that one entry of the unwind table covers: a function, or its cold part.
std::optional<AddressRange> UnwindRangeHolding(const ElfFile& file, uint64_t address);

bool IsGoProgram(const ElfFile& file);

// The functions in the Go runtime's own table, of Go 1.18 and later.
std::vector<Symbol> ReadGoFunctions(const ElfFile& file);

// A pointer that the dynamic loader fills in.
struct LoadedPointer {
  std::string_view symbol;  // empty if it points into this file without a name
  uint64_t address = 0;     // zero if it points into another file
};

// By the address of the pointer itself.
std::map<uint64_t, LoadedPointer> ReadLoadedPointers(const ElfFile& file);

// The strings of the dynamic section that have a tag, such as DT_NEEDED.
std::vector<std::string_view> DynamicStrings(const ElfFile& file, int64_t tag);

// A marker made with <sys/sdt.h>.
struct Marker {
  std::string_view provider;
  std::string_view name;
  std::string_view operands;
  uint64_t address = 0;
  uint64_t semaphore = 0;  // its address, or zero
};

std::vector<Marker> ReadMarkers(const ElfFile& file);

}  // namespace tracerd::symbols
