#include "lib/symbols/values/location.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace tracerd::symbols::values {
namespace {

// `low` with `high` above its first `bits` bits.
Term Stack(Graph& graph, std::optional<Term> low, uint64_t bits, Term high) {
  if (!low) return high;
  return graph.Binary(internal::OPERATION_OR, *low,
                      graph.Binary(internal::OPERATION_SHIFT_LEFT, high, bits));
}

// Touches no byte outside the bits, since the next one may not be mapped.
Term ReadMemory(Graph& graph, const Piece& piece, uint64_t bits) {
  const uint64_t bytes = (piece.shift + bits + 7) / 8;
  std::optional<Term> word;
  for (uint64_t done = 0; done < bytes;) {
    const uint64_t size = std::bit_floor(std::min<uint64_t>(bytes - done, 8));
    const Term part = graph.Load(graph.Offset(piece.term, done), size);
    word = word ? Stack(graph, word, 8 * done - piece.shift, part)
                : graph.Binary(internal::OPERATION_SHIFT_RIGHT, part, piece.shift);
    done += size;
  }
  return graph.Extend(*word, bits, false);
}

Term ReadPiece(Graph& graph, const Piece& piece, uint64_t bits) {
  if (graph.ReasonOf(piece.term)) return piece.term;
  if (piece.in_memory) return ReadMemory(graph, piece, bits);
  if (piece.shift + bits > 64) return graph.Missing(v1::MISSING_REASON_OPTIMIZED_OUT);
  return graph.Extend(graph.Binary(internal::OPERATION_SHIFT_RIGHT, piece.term, piece.shift), bits,
                      false);
}

}  // namespace

Location InBytes(Graph& graph, std::string_view bytes) {
  Location location;
  while (!bytes.empty()) {
    const size_t size = std::min(bytes.size(), sizeof(uint64_t));
    uint64_t word = 0;
    std::memcpy(&word, bytes.data(), size);
    location.pieces.push_back({.bits = 8 * size, .term = graph.Constant(word)});
    bytes.remove_prefix(size);
  }
  return location;
}

Location Skip(Graph& graph, const Location& location, uint64_t bits) {
  Location rest;
  for (Piece piece : location.pieces) {
    const uint64_t skipped = std::min(bits, piece.bits);
    bits -= skipped;
    piece.bits -= skipped;
    if (piece.bits == 0) continue;
    piece.shift += skipped;
    if (piece.in_memory) {
      piece.term = graph.Offset(piece.term, piece.shift / 8);
      piece.shift %= 8;
    }
    if (skipped != 0) piece.implicit_target = nullptr;
    rest.pieces.push_back(std::move(piece));
  }
  return rest;
}

void Append(Graph& graph, const Location& part, uint64_t bits, Location& whole) {
  for (Piece piece : part.pieces) {
    if (bits == 0) return;
    piece.bits = std::min(piece.bits, bits);
    bits -= piece.bits;
    whole.pieces.push_back(std::move(piece));
  }
  if (bits != 0)
    whole.pieces.push_back({.bits = bits, .term = graph.Missing(v1::MISSING_REASON_OPTIMIZED_OUT)});
}

Term ReadBits(Graph& graph, const Location& location, uint64_t bits) {
  if (bits == 0 || bits > 64) return graph.Missing(v1::MISSING_REASON_UNSUPPORTED);
  std::optional<Term> word;
  uint64_t done = 0;
  for (const Piece& piece : location.pieces) {
    const uint64_t taken = std::min(bits - done, piece.bits);
    if (taken == 0) continue;
    word = Stack(graph, word, done, ReadPiece(graph, piece, taken));
    done += taken;
    if (done == bits) return *word;
  }
  return word && graph.ReasonOf(*word) ? *word : graph.Missing(v1::MISSING_REASON_OPTIMIZED_OUT);
}

std::optional<Term> AddressOf(const Location& location, uint64_t size) {
  if (location.pieces.empty()) return std::nullopt;
  const Piece& piece = location.pieces[0];
  if (!piece.in_memory || piece.shift != 0 || piece.bits / 8 < size) return std::nullopt;
  return piece.term;
}

std::optional<v1::MissingReason> WhyNowhere(const Graph& graph, const Location& location) {
  v1::MissingReason reason = v1::MISSING_REASON_OPTIMIZED_OUT;
  for (const Piece& piece : location.pieces) {
    const std::optional<v1::MissingReason> own = graph.ReasonOf(piece.term);
    if (!own) return std::nullopt;
    if (*own != v1::MISSING_REASON_OPTIMIZED_OUT) reason = *own;
  }
  return reason;
}

Term ValueOf(Graph& graph, const Object& object) {
  const uint64_t bits = object.bit_size != 0 ? object.bit_size : 8 * object.type->size;
  return graph.Extend(ReadBits(graph, object.location, bits), bits, object.type->is_signed);
}

}  // namespace tracerd::symbols::values
