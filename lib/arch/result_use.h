// What machine code does with the register that holds a function's result.

#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace tracerd::arch {

// The bytes from an address on, or none.
using CodeReader = std::function<std::string_view(uint64_t address)>;

struct ResultUse {
  bool read = false;
  bool returned = false;  // as it is, to the next caller
};

// What happens nearby, on some path, to the result of the call that returns to `address`.
ResultUse UseOfResult(const CodeReader& code, uint64_t address);

// Whether the function at `entry` is seen to change the register. If it does not, gcc lets a caller
// keep a value of its own there.
bool ChangesResultRegister(const CodeReader& code, uint64_t entry);

}  // namespace tracerd::arch
