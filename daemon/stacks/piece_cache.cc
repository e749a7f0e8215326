#include "daemon/stacks/piece_cache.h"

#include "absl/hash/hash.h"

namespace tracerd::stacks {
namespace {

constexpr size_t kSlots = 4096;

// Neighbours get neighbouring slots, so that the pieces of one stack seldom push each other out.
size_t SlotOf(uint64_t address) {
  const uint64_t number = address / kPieceBytes;
  return (absl::Hash<uint64_t>()(number / kSlots) + number) % kSlots;
}

}  // namespace

std::vector<Piece> PieceCache::Cut(uint64_t address, std::string_view bytes) {
  std::vector<Piece> pieces;
  if (bytes.empty()) return pieces;
  latest_.resize(kSlots);
  pieces.reserve(bytes.size() / kPieceBytes + 2);
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, kPieceBytes - address % kPieceBytes);
    Piece& latest = latest_[SlotOf(address)];
    if (latest == nullptr || *latest != part) latest = std::make_shared<const std::string>(part);
    pieces.push_back(latest);
    address += part.size();
    bytes.remove_prefix(part.size());
  }
  return pieces;
}

}  // namespace tracerd::stacks
