// The parameters and results of the C library's common functions, which a program's own debug data
// does not describe.

#pragma once

#include <string>
#include <string_view>

namespace tracerd::symbols::values {

// Each is the arguments of a spec, over the registers of the calling convention.
struct LibraryPrototype {
  std::string parameters;
  std::string result;
};

// For a function that is not known, the raw registers.
LibraryPrototype PrototypeOf(std::string_view symbol);

}  // namespace tracerd::symbols::values
