// Where parameters are when a call arrives, and where results are when it returns.

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lib/arch/registers.h"

namespace tracerd::arch {

enum class Convention {
  kSystemV,
  kGoRegisters,  // ABIInternal, since Go 1.17
  kGoStack,      // ABI0
  kRust,         // unspecified, so only what every release has done is relied on
};

// What a convention needs to know about a type.
struct ValueShape {
  enum class Class { kInteger, kFloat, kX87, kVector };

  struct Scalar {
    uint64_t offset = 0;
    uint64_t size = 0;
    Class kind = Class::kInteger;
  };

  bool known = true;
  uint64_t size = 0;
  uint64_t alignment = 1;
  std::vector<Scalar> scalars;  // left empty for a value too large for any registers
  bool aggregate = false;
  bool by_reference = false;  // a C++ class that cannot be copied bit by bit
  bool unaligned = false;     // has a packed member
  bool has_array = false;     // of more than one element
  bool wide_pointer = false;  // a Rust slice or `&str`
};

struct Placement {
  enum class Kind { kUnknown, kRegisters, kStack };

  struct Part {
    uint64_t offset = 0;  // in the value
    uint64_t size = 0;
    bool vector = false;  // in a floating-point register, and not in `reg`
    Register reg = Register::kAx;
  };

  Kind kind = Kind::kUnknown;
  bool indirect = false;  // what lies there is the value's address
  std::vector<Part> parts;
  uint64_t stack_offset = 0;  // from just above the return address
};

struct CallLayout {
  std::vector<Placement> parameters;
  std::vector<Placement> results;
};

// Only Go has more than one result. All that follows a shape that is not known is unknown.
CallLayout LayOutCall(Convention convention, std::span<const ValueShape> parameters,
                      std::span<const ValueShape> results);

// The registers that take integer parameters, in order.
std::span<const Register> ParameterRegisters(Convention convention);

}  // namespace tracerd::arch
