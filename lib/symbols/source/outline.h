// What the debug data says about one function's machine code: which line each instruction comes
// from, and which functions were inlined into it.

#pragma once

#include <elfutils/libdw.h>

#include <span>
#include <vector>

#include "lib/symbols/files/runtime_tables.h"
#include "lib/symbols/source/source_paths.h"

namespace tracerd::symbols {

struct LineRow {
  uint64_t address = 0;
  SourcePosition position;
  bool statement = false;
  bool ends_prologue = false;
};

// The function itself, or a copy of another inlined into it.
struct Instance {
  Dwarf_Die die{};
  const void* origin = nullptr;      // the same for all instances of one function
  const Instance* parent = nullptr;  // null for the function itself
  uint64_t start = 0;
  std::vector<AddressRange> ranges;
  SourcePosition declared;
  SourcePosition called;

  bool Holds(uint64_t address) const;

  // Whether this is `other`, or is inlined into it at any depth.
  bool IsWithin(const Instance& other) const {
    return this == &other || (parent != nullptr && parent->IsWithin(other));
  }
};

class Outline {
 public:
  Outline(Dwarf_Die frame, SourcePaths& paths);
  Outline(const Outline&) = delete;  // instances point to one another

  const Instance& function() const { return instances_.front(); }
  std::span<const Instance> instances() const { return instances_; }

  // By address, and at one address in the order of execution.
  std::span<const LineRow> rows() const { return rows_; }
  std::span<const LineRow> RowsAt(uint64_t address) const;

  bool optimized() const { return optimized_; }

  // Whether each statement's beginning is marked in every copy of it, as gcc does when it
  // optimises.
  bool marks_statements() const { return marks_statements_; }

  const Instance& InstanceOf(Dwarf_Die die) const;
  const Instance& InnermostAt(uint64_t address) const;

  // The instance whose source holds the row's line. Rows of a caller and of what it calls can share
  // an address, so the address alone does not tell.
  const Instance& OwnerOf(const LineRow& row) const;

  // The line of the instruction at `address`.
  SourcePosition PositionAt(uint64_t address) const;

  // The blocks of `instance` that hold `address`, innermost first, and then the instance.
  static std::vector<Dwarf_Die> BlocksAt(const Instance& instance, uint64_t address);

 private:
  void AddInstances(Dwarf_Die parent, size_t owner, std::vector<size_t>& parents, int depth);
  void AddRows(SourcePaths& paths);

  std::vector<Instance> instances_;  // each before those inside it
  std::vector<LineRow> rows_;
  bool optimized_ = false;
  bool marks_statements_ = false;
};

// A row of a unit's line table. Nothing for one that only ends a sequence.
std::optional<LineRow> ReadRow(Dwarf_Die unit, Dwarf_Line* line, SourcePaths& paths);

}  // namespace tracerd::symbols
