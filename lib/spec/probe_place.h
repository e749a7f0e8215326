// The part of a probe spec that says where.

#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "lib/base/status.h"
#include "lib/spec/argument.h"

namespace tracerd::spec {

struct Place {
  enum class Kind {
    kEntry,    // FUNC[@SRC]
    kReturn,   // FUNC[@SRC]%return
    kOffset,   // FUNC[@SRC]+`offset`
    kLine,     // FUNC[@SRC]:`line` counts from the declaration, SRC:`line` from the top
    kPattern,  // FUNC[@SRC];`pattern` or SRC;`pattern`
    kMarker,   // %sdt_`provider`:`marker`
  };

  Kind kind = Kind::kEntry;
  std::string function;  // a name, a glob or an address, without quotes and escapes
  std::string source;
  uint32_t line = 0;
  uint64_t offset = 0;
  std::string pattern;   // a glob without white space
  std::string provider;  // empty for any
  std::string marker;

  bool operator==(const Place&) const = default;
};

// Parses the place that begins at `position`, and moves that past it.
absl::StatusOr<Place> ParsePlace(std::string_view spec, size_t& position, Separator separator);

enum class Quotes { kWhereNeeded, kAlways };

std::string Spell(const Place& place, Quotes quotes = Quotes::kWhereNeeded);

// A function's name as a spec takes it: unchanged if possible, and otherwise in quotes.
std::string SpellFunction(std::string_view name);

// Whether a word ends like the name of a source file, or is a path.
bool LooksLikeSource(std::string_view word);

// The lines to list: of a function, counted from its declaration, or else of a source file.
struct LineRange {
  std::string function;
  std::string source;
  uint32_t first = 0;
  uint32_t last = std::numeric_limits<uint32_t>::max();
};

// `FUNC[@SRC]` or `SRC`, with an optional `:FIRST`, `:FIRST-LAST` or `:FIRST+COUNT`.
absl::StatusOr<LineRange> ParseLineRange(std::string_view text);

}  // namespace tracerd::spec
