// Evaluates DWARF expressions ahead of time, to terms over the registers and memory at a site.

#pragma once

#include <optional>
#include <span>

#include "lib/symbols/values/frame.h"
#include "lib/symbols/values/location.h"

namespace tracerd::symbols::values {

struct DwarfExpression {
  std::span<const Dwarf_Op> ops;
  std::optional<Dwarf_Attribute> attribute;  // that holds it; none for the rules of a frame
  bool is_frame_base = false;
};

// The expression, or the entry of a location list that covers `pc`.
std::optional<DwarfExpression> ExpressionAt(Dwarf_Attribute attribute, uint64_t pc);

// The same, but an empty range at `pc` counts. Statements that left no code share an address, and
// such a range holds what a variable was before them.
std::optional<DwarfExpression> FirstExpressionAt(Dwarf_Attribute attribute, uint64_t pc);

// Whether any entry of a location list is made of pieces.
bool HasPieces(Dwarf_Attribute attribute);

// Whether it counts from the stack pointer, the frame pointer or the frame's base.
bool UsesStack(const DwarfExpression& expression);

// Whether a location is certainly above the return address, where a caller leaves parameters.
bool IsInCallersFrame(const Frame& frame, const Location& location);

// What cannot be evaluated is missing.
Location Locate(const Frame& frame, const DwarfExpression& expression);

// The word that an expression leaves on the stack, or the contents of the register that it names.
Term ComputeWord(const Frame& frame, const DwarfExpression& expression);

// Where DW_AT_location or DW_AT_const_value puts a variable at the frame's address.
Location LocateVariable(const Frame& frame, Dwarf_Die variable);

}  // namespace tracerd::symbols::values
