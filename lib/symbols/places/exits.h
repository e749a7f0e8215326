// The instructions by which control leaves a function.

#pragma once

#include <string_view>
#include <vector>

#include "lib/symbols/places/program.h"

namespace tracerd::symbols {

struct Exit {
  enum class Kind {
    kReturn,
    kTailCall,     // a jump to code in this file, which returns in the function's stead
    kTailCallOut,  // the same to another file, or to an address that is not known beforehand
  };

  Kind kind = Kind::kReturn;
  const arch::Instruction* instruction = nullptr;
  uint64_t target = 0;      // of kTailCall
  std::string_view import;  // of kTailCallOut: the function's name, if it is known
};

// Includes those of the cold parts that the function jumps to. Nothing if some of its code cannot
// be decoded.
std::optional<std::vector<Exit>> ExitsOf(Program& program, const FunctionCode& code);

// What a call or jump reaches by way of the procedure linkage table or the global offset table.
std::optional<LoadedPointer> ImportUsedBy(Program& program, const arch::Instruction& instruction);

}  // namespace tracerd::symbols
