#include "lib/plan/operations.h"

#include <bit>
#include <cmath>
#include <limits>

#include "lib/base/bytes.h"
#include "tracerd/v1/schema.pb.h"

namespace tracerd::plan {
namespace {

constexpr Word kUndefined = {0, v1::MISSING_REASON_UNSUPPORTED};

Word FromDouble(double value) { return {std::bit_cast<uint64_t>(value)}; }

Word Divide(bool remainder, int64_t a, int64_t b) {
  if (b == 0) return kUndefined;
  // INT64_MIN / -1 traps.
  if (b == -1) return {remainder ? 0 : -static_cast<uint64_t>(a)};
  return {static_cast<uint64_t>(remainder ? a % b : a / b)};
}

Word IntegerToDouble(uint64_t bits, bool is_signed) {
  const bool negative = is_signed && static_cast<int64_t>(bits) < 0;
  const uint64_t magnitude = negative ? -bits : bits;
  if (magnitude > uint64_t{1} << std::numeric_limits<double>::digits) return kUndefined;
  const auto value = static_cast<double>(magnitude);
  return FromDouble(negative ? -value : value);
}

Word ExtendedToDouble(uint64_t significand, uint64_t top) {
  constexpr int kExponentMask = 0x7fff;
  constexpr int kBias = 16383 + 63;
  const int exponent = static_cast<int>(top & kExponentMask);
  double value = significand << 1 == 0 ? std::numeric_limits<double>::infinity() : std::nan("");
  if (exponent != kExponentMask) {
    value = std::ldexp(static_cast<double>(significand), exponent - kBias);
    if (std::isinf(value) || (value == 0 && significand != 0)) return kUndefined;
  }
  return FromDouble((top & 0x8000) != 0 ? -value : value);
}

}  // namespace

Word Apply(internal::Operation operation, uint64_t a, uint64_t b) {
  const auto signed_a = static_cast<int64_t>(a);
  const auto signed_b = static_cast<int64_t>(b);
  switch (operation) {
    case internal::OPERATION_ADD:
      return {a + b};
    case internal::OPERATION_SUBTRACT:
      return {a - b};
    case internal::OPERATION_MULTIPLY:
      return {a * b};
    case internal::OPERATION_DIVIDE:
    case internal::OPERATION_MODULO:
      return Divide(operation == internal::OPERATION_MODULO, signed_a, signed_b);
    case internal::OPERATION_DIVIDE_UNSIGNED:
      return b == 0 ? kUndefined : Word{a / b};
    case internal::OPERATION_MODULO_UNSIGNED:
      return b == 0 ? kUndefined : Word{a % b};
    case internal::OPERATION_AND:
      return {a & b};
    case internal::OPERATION_OR:
      return {a | b};
    case internal::OPERATION_XOR:
      return {a ^ b};
    case internal::OPERATION_SHIFT_LEFT:
      return {b < 64 ? a << b : 0};
    case internal::OPERATION_SHIFT_RIGHT:
      return {b < 64 ? a >> b : 0};
    case internal::OPERATION_SHIFT_RIGHT_SIGNED:
      return {static_cast<uint64_t>(signed_a >> (b < 64 ? b : 63))};
    case internal::OPERATION_EQUAL:
      return {a == b};
    case internal::OPERATION_LESS:
      return {signed_a < signed_b};
    case internal::OPERATION_LESS_UNSIGNED:
      return {a < b};
    case internal::OPERATION_ZERO_EXTEND:
      return {b < 64 ? a & ((uint64_t{1} << b) - 1) : a};
    case internal::OPERATION_SIGN_EXTEND:
      return b == 0 || b > 64 ? kUndefined : Word{static_cast<uint64_t>(SignExtend(a, b))};
    case internal::OPERATION_FLOAT_TO_DOUBLE:
      return FromDouble(std::bit_cast<float>(static_cast<uint32_t>(a)));
    case internal::OPERATION_INTEGER_TO_DOUBLE:
      return IntegerToDouble(a, b != 0);
    case internal::OPERATION_EXTENDED_TO_DOUBLE:
      return ExtendedToDouble(a, b);
    default:
      return kUndefined;
  }
}

Word CheckPointer(uint64_t pointer, bool kernel) {
  if (pointer == 0) return {0, v1::MISSING_REASON_NULL_POINTER};
  const bool possible = IsUserAddress(pointer)
                            ? pointer >= kPageBytes
                            : kernel && pointer >> 56 == 0xff && pointer < -kPageBytes;
  return possible ? Word{pointer} : Word{0, v1::MISSING_REASON_UNREADABLE};
}

}  // namespace tracerd::plan
