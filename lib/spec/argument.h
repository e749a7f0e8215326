// The arguments of a probe spec, `[name=]ARG[:TYPE]`: from text to syntax trees and back.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/status.h"

namespace tracerd::spec {

inline constexpr size_t kMaxFields = 128;
inline constexpr size_t kMaxFieldNameBytes = 128;
inline constexpr size_t kMaxExpressionDepth = 32;

struct Expression {
  enum class Kind {
    // Source expressions.
    kVariable,     // `name`
    kNumber,       // `number`, as an index or a length
    kMember,       // operands[0].`name`
    kArrow,        // operands[0]->`name`
    kDereference,  // *operands[0]
    kAddressOf,    // &operands[0]
    kIndex,        // operands[0][operands[1]]
    kSlice,        // operands[0][operands[1]..operands[2]], of two numbers
    kCast,         // (`name` and `number` stars)operands[0]
    // The kernel's raw fetch arguments.
    kRegister,    // %`name`
    kMemory,      // +`number`(operands[0])
    kUserMemory,  // +u`number`(operands[0])
    kStack,       // $stack
    kStackEntry,  // $stack`number`
    kSymbol,      // @`name`+`number`
    kAbsolute,    // @`number`
    kFileOffset,  // @+`number`
    kImmediate,   // \`number`
    kText,        // \"`name`"
    // Special names.
    kArgument,    // $arg`number`, from 1
    kReturned,    // $retval
    kDuration,    // $duration
    kComm,        // $comm
    kParameters,  // $params
    kVariables,   // $vars
    kCall,        // $call
  };

  Kind kind = Kind::kVariable;
  std::string name;
  int64_t number = 0;
  std::vector<Expression> operands;

  bool operator==(const Expression&) const = default;
};

// Whether it stands for many fields.
inline bool IsWildcard(const Expression& value) {
  return value.kind == Expression::Kind::kParameters || value.kind == Expression::Kind::kVariables;
}

// The `:TYPE` of an argument.
struct Conversion {
  enum class Kind {
    kNone,
    kUnsigned,  // u, u8 ... u64
    kSigned,    // s, s8 ... s64
    kHex,       // x, x8 ... x64
    kCharacter,
    kSymbol,
    kErrno,
    kBitfield,  // b`bit_width`@`bit_offset`/`bits`
    kString,
    kUserString,
    kBytes,
  };

  Kind kind = Kind::kNone;
  uint32_t bits = 0;  // zero keeps the value's own width
  uint32_t bit_width = 0;
  uint32_t bit_offset = 0;
  uint32_t count = 0;                // of `TYPE[count]`; after a length, the bytes to capture
  std::optional<Expression> length;  // of `string(length)` or `bytes(length)`

  bool operator==(const Conversion&) const = default;
};

struct Argument {
  std::string name;  // empty unless the spec gave one
  Expression value;
  Conversion conversion;

  bool operator==(const Argument&) const = default;
};

enum class Separator {
  kSpace,
  kComma,  // the older form, in which `$rv` is the result
};

// Parses `spec` from `position` to its end. Separators before the first argument are skipped. An
// error shows the whole spec with a caret.
absl::StatusOr<std::vector<Argument>> ParseArguments(std::string_view spec, size_t position,
                                                     Separator separator);

// The standard spelling, which parses to the same tree. Arguments are separated by spaces.
std::string Spell(const Expression& expression);
std::string Spell(const Argument& argument);
std::string Spell(std::span<const Argument> arguments);

}  // namespace tracerd::spec
