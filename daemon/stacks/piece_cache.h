// Copies stacks out of their rings in pieces, which they share where they are alike.
//
// From one sample of a thread to the next, mostly its innermost frames have changed. The rest is
// then compared once, and is neither copied nor sent to the worker again.

#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tracerd::stacks {

// A piece ends at an address that is a multiple of this, or with its stack.
inline constexpr size_t kPieceBytes = 1024;

using Piece = std::shared_ptr<const std::string>;

// Belongs to one thread. Its pieces may go to any.
class PieceCache {
 public:
  // `bytes` were read at `address`.
  std::vector<Piece> Cut(uint64_t address, std::string_view bytes);

 private:
  std::vector<Piece> latest_;  // by a hash of their addresses
};

}  // namespace tracerd::stacks
