// From an address to its line, and to the functions that were inlined there. Only the units and
// functions that are asked about are read.

#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/symbols/files/binary.h"
#include "lib/symbols/source/outline.h"
#include "lib/symbols/source/source_paths.h"

namespace tracerd::symbols {

struct SourceFrame {
  std::string function;
  std::string_view file;  // belongs to the index
  uint32_t line = 0;
};

// As a frame shows it: demangled, without parameters and without a compiler's suffix.
std::string FrameNameOf(std::string_view symbol, bool go);

class SourceIndex {
 public:
  explicit SourceIndex(Binary& binary);

  // The innermost first. The last is the function whose machine code holds the address, and is
  // there even if nothing is known. A probe on `probed_line` may sit on a later instruction, so
  // with that line the frames are those of its nearest row.
  std::vector<SourceFrame> FramesAt(uint64_t address, uint32_t probed_line = 0);

 private:
  struct Piece {
    AddressRange range;
    Dwarf_Die die;
  };
  using Pieces = std::vector<Piece>;  // by address

  static std::optional<Dwarf_Die> Find(const Pieces& pieces, uint64_t address);
  void AddPieces(Dwarf_Die die, Pieces& pieces) const;
  void AddFunctions(Dwarf_Die parent, int depth, Pieces& pieces) const;
  const Pieces& FunctionsOf(Dwarf_Die unit);
  std::string NameOf(Dwarf_Die die) const;

  Binary& binary_;
  SourcePaths paths_;
  Pieces units_;
  std::map<const void*, Pieces> functions_;  // by unit
  std::map<const void*, Outline> outlines_;  // by function
};

}  // namespace tracerd::symbols
