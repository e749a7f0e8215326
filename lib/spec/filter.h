// The filter language: text to syntax tree.
//
//   either     = both { "||" both }
//   both       = comparison { "&&" comparison }
//   comparison = masked [ ("==" | "!=" | "<" | "<=" | ">" | ">=" | "~" | "!~") masked ]
//   masked     = operand { "&" operand }
//   operand    = "!" operand | "(" either ")" | "missing(" NAME ")" | NAME | NUMBER | STRING
//
// Unlike in C, `&` binds tighter than a comparison, so `flags & 3 == 1` means what it seems to.

#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/status.h"

namespace tracerd::spec {

inline constexpr size_t kMaxFilterBytes = 64 * 1024;
inline constexpr size_t kMaxFilterDepth = 64;

// Holds every signed and every unsigned 64-bit value.
__extension__ using WideInt = __int128;

enum class FilterOp {
  kName,
  kInteger,
  kFloat,
  kString,
  kMissing,  // of the name in `text`
  kNot,
  kAnd,  // of two or more operands, like the next two
  kOr,
  kMask,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kGlob,
};

struct FilterNode {
  FilterOp op = FilterOp::kInteger;
  size_t position = 0;  // in the text, for errors
  std::string text;     // a name such as "a.b[1]", or a string without its quotes and escapes
  WideInt integer = 0;  // a duration is a number of nanoseconds
  double real = 0;
  std::vector<FilterNode> operands;
};

struct Filter {
  std::string text;
  FilterNode root;
};

absl::StatusOr<Filter> ParseFilter(std::string_view text);

}  // namespace tracerd::spec
