// Every function in a file's DWARF that has code, with all the copies of that code.

#pragma once

#include <elfutils/libdw.h>

#include <deque>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "lib/symbols/files/binary.h"
#include "lib/symbols/source/unit_directory.h"

namespace tracerd::symbols {

struct DebugCopy {
  Dwarf_Die die{};    // a DW_TAG_subprogram or DW_TAG_inlined_subroutine
  Dwarf_Die frame{};  // the DW_TAG_subprogram whose machine code holds it

  bool inlined() const { return die.addr != frame.addr; }
};

// A function of a header has one of these for each unit that uses it.
struct DebugFunction {
  std::string_view name;  // unqualified
  bool plain = false;     // the name is all there is to it, as in C and Go
  std::vector<DebugCopy> copies;
};

class FunctionIndex {
 public:
  using NameTest = std::function<bool(std::string_view)>;

  // Empty if there is no DWARF. With `lazy`, units are read as they are needed, where that is
  // possible.
  FunctionIndex(Binary& binary, bool lazy);

  // Those whose unqualified names pass the test.
  std::vector<const DebugFunction*> Functions(const NameTest& wanted);

  // Those that have been read, which are all that the units given out so far have.
  const std::deque<DebugFunction>& known_functions() const { return functions_; }

  // Those that have code. A split unit stands in for its skeleton.
  std::vector<Dwarf_Die> Units();
  std::vector<Dwarf_Die> UnitsNamed(const NameTest& wanted);

  bool empty() const { return !directory_ && units_.empty(); }

  // The subprogram whose machine code holds an address.
  std::optional<Dwarf_Die> FrameAt(uint64_t address);

  // The function of which `die` is a copy, or null.
  const DebugFunction* FunctionOf(Dwarf_Die die) const;

  // What was missing or damaged, so that some functions may be absent. Empty if nothing was.
  const std::string& problem() const { return problem_; }

 private:
  struct Frame {
    AddressRange range;
    Dwarf_Die die;
  };

  void AddAllUnits();
  void AddUnits(std::span<const uint32_t> offsets);
  void SortFramesFrom(size_t first);
  std::optional<Dwarf_Die> KnownFrameAt(uint64_t address) const;
  void AddUnit(Dwarf_Die unit);
  void Walk(Dwarf_Die parent, const Dwarf_Die* frame, int depth);
  bool AddCopy(Dwarf_Die die, Dwarf_Die frame);

  Binary& binary_;
  std::optional<UnitDirectory> directory_;
  std::unordered_set<uint32_t> added_;
  bool plain_unit_ = false;
  std::deque<DebugFunction> functions_;
  std::unordered_map<const void*, size_t> by_origin_;
  std::vector<Dwarf_Die> units_;
  std::vector<Frame> frames_;  // by address
  std::string problem_;
};

}  // namespace tracerd::symbols
