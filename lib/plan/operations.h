// The arithmetic of fetch plans, for both the code that folds constants and the code that decodes.

#pragma once

#include <cstdint>

#include "tracerd/internal/plan.pb.h"

namespace tracerd::plan {

inline constexpr uint64_t kPageBytes = 4096;

// The value of a node.
struct Word {
  uint64_t bits = 0;
  uint8_t missing = 0;  // a v1::MissingReason, or zero
};

inline bool IsBinary(internal::Operation operation) {
  return operation >= internal::OPERATION_ADD && operation <= internal::Operation_MAX;
}

// Defined for all operands: a division by zero, for one, is missing.
Word Apply(internal::Operation operation, uint64_t a, uint64_t b);

// Whether an address lies in the half of the address space that programs use.
inline bool IsUserAddress(uint64_t address) { return address >> 56 == 0; }

// Missing for NULL, and for what cannot be an address: the first page, a non-canonical value, the
// kernel's error pointers, and in a program any address of the kernel.
Word CheckPointer(uint64_t pointer, bool kernel);

}  // namespace tracerd::plan
