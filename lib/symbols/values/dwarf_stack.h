// The stack of a DWARF expression, and the operations that need nothing else.

#pragma once

#include <elfutils/libdw.h>

#include <vector>

#include "lib/symbols/values/graph.h"

namespace tracerd::symbols::values {

// The type of a stack entry.
struct StackType {
  enum class Kind { kGeneric, kSigned, kUnsigned, kFloat, kUnsupported };

  Kind kind = Kind::kGeneric;
  uint64_t bits = 64;

  static StackType Of(Dwarf_Die base_type);
};

// An entry is kept extended to 64 bits according to its type.
struct StackEntry {
  Term term{};
  StackType type;
};

// Too few entries make a result missing.
class DwarfStack {
 public:
  explicit DwarfStack(Graph& graph) : graph_(&graph) {}

  bool empty() const { return entries_.empty(); }
  void Push(Term term, StackType type = {});
  StackEntry Pop();

  // Keeps the top entry's value, or with `reinterpret` its bits.
  void Convert(StackType type, bool reinterpret);

  // Runs a literal, a stack operation, or an arithmetic or logical one. Returns false for others.
  bool Run(const Dwarf_Op& op);

 private:
  StackEntry Pick(size_t depth) const;
  bool Rearrange(const Dwarf_Op& op);
  bool RunUnary(const Dwarf_Op& op);
  bool RunBinary(uint8_t atom);
  std::optional<Term> Compare(uint8_t atom, Term a, Term b, bool is_unsigned);
  std::optional<Term> Calculate(uint8_t atom, Term a, Term b, StackType type);
  Term AsInteger(const StackEntry& entry) const;

  Graph* graph_;
  std::vector<StackEntry> entries_;
};

}  // namespace tracerd::symbols::values
