// Random input for property tests. A run is repeatable: --gtest_random_seed=N picks another one.

#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <random>
#include <string>
#include <string_view>

namespace tracerd {

class Seeded {
 public:
  Seeded() : engine_(GTEST_FLAG_GET(random_seed)) {}

  uint64_t Bits() { return engine_(); }
  uint64_t Below(uint64_t bound) { return engine_() % bound; }

  std::string Text(std::string_view alphabet, size_t max_length) {
    std::string text(Below(max_length + 1), '\0');
    for (char& c : text) c = alphabet[Below(alphabet.size())];
    return text;
  }

  // `text` with a few bytes changed, dropped or repeated.
  std::string Damage(std::string text) {
    for (uint64_t edits = 1 + Below(4); edits > 0 && !text.empty(); --edits) {
      const size_t at = Below(text.size());
      const uint64_t kind = Below(3);
      if (kind == 0) text[at] = static_cast<char>(Bits());
      if (kind == 1) text.erase(at, 1 + Below(8));
      if (kind == 2) text.insert(at, text.substr(Below(text.size()), 1 + Below(8)));
    }
    return text;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace tracerd
