// From one object to another: what it points to, its members and its elements.

#pragma once

#include <optional>
#include <string>

#include "lib/base/status.h"
#include "lib/symbols/values/location.h"

namespace tracerd::symbols::values {

// `pointer` is of Type::Kind::kPointer.
Object Pointee(Graph& graph, const Object& pointer);

// What a reference refers to. Any other object is returned as it is.
Object Referent(Graph& graph, Object object);

// One of the members that the type of `object` lists.
Object Select(Graph& graph, const Object& object, const Member& member);

// Looks in anonymous members and base classes too, and through a pointer.
absl::StatusOr<Object> MemberOf(Graph& graph, Object object, const std::string& name);

// The index of the variant that a Rust enum holds.
Term ActiveVariant(Graph& graph, const Object& object);

// The elements of an array, of a library's string or vector, or those that a pointer leads to.
struct Elements {
  TypePtr type;
  Location location;
  std::optional<Term> count;
};

std::optional<Elements> ElementsOf(Graph& graph, const Object& object);

// With `for_address` the element will not be read, so it need not be within the graph's reach.
Object ElementAt(Graph& graph, const Elements& elements, Term index, bool for_address = false);

// `count` elements from `first` on, as an array.
Object Slice(Graph& graph, const Elements& elements, int64_t first, uint64_t count);

// Go describes a struct's members as pieces, and leaves out the padding between them.
Location Repadded(Graph& graph, const Object& object);

}  // namespace tracerd::symbols::values
