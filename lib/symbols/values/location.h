// Where an object's bits are: in memory, in computed words, or in pieces of both.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "lib/symbols/values/graph.h"
#include "lib/symbols/values/type.h"

namespace tracerd::symbols::values {

struct Location;

struct Piece {
  static constexpr uint64_t kEndless = uint64_t{1} << 62;

  uint64_t bits = kEndless;
  bool in_memory = false;
  Term term{};         // the address, or else the word itself, which may be missing
  uint64_t shift = 0;  // the bits that come before the piece there
  // Where a pointer would point, had the compiler not done away with it.
  std::shared_ptr<const Location> implicit_target;
};

// Pieces from the lowest bit up. What lies beyond them is optimised out.
struct Location {
  std::vector<Piece> pieces;
};

inline Location InMemory(Term address) { return {{{.in_memory = true, .term = address}}}; }
inline Location InWord(Term word) { return {{{.term = word}}}; }
inline Location Nowhere(Graph& graph, v1::MissingReason why) { return InWord(graph.Missing(why)); }
Location InBytes(Graph& graph, std::string_view bytes);

// The location that begins `bits` further on.
Location Skip(Graph& graph, const Location& location, uint64_t bits);

// Adds the first `bits` bits of `part` to the end of `whole`.
void Append(Graph& graph, const Location& part, uint64_t bits, Location& whole);

// The first `bits` bits, from 1 to 64, zero-extended.
Term ReadBits(Graph& graph, const Location& location, uint64_t bits);

// The address, if the first `size` bytes are one run of memory.
std::optional<Term> AddressOf(const Location& location, uint64_t size);

// Why nothing at all can be had from a location, if that is so.
std::optional<v1::MissingReason> WhyNowhere(const Graph& graph, const Location& location);

// A typed thing at a site.
struct Object {
  TypePtr type;
  Location location;
  uint32_t bit_size = 0;  // of a bitfield
  bool exact = false;     // an array whose length the user chose, so that it must not be cut
};

// A scalar object's value, extended according to its type.
Term ValueOf(Graph& graph, const Object& object);

}  // namespace tracerd::symbols::values
