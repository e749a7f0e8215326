// Finds functions by name, with every copy of their code.

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/status.h"
#include "lib/symbols/places/program.h"
#include "lib/symbols/source/name_query.h"

namespace tracerd::symbols {

struct CodeCopy {
  uint64_t address = 0;
  Piece piece = Piece::kWhole;
  std::optional<DebugCopy> debug;

  bool inlined() const { return debug && debug->inlined(); }
};

// All that share one name. Static functions of different files are copies of one of these.
struct Function {
  std::string name;
  std::vector<CodeCopy> copies;  // by address
  bool indirect = false;         // an IFUNC, whose copies are its implementations
};

struct FunctionMatches {
  std::vector<Function> functions;  // by name
  bool by_glob = false;
};

// Takes `name` as it stands, and as a glob if that finds nothing. `source`, unless it is empty, is
// a source file or a symbol's version. Finding nothing is no error.
FunctionMatches FindFunctions(Program& program, std::string_view name, std::string_view source);

// Whether one of `symbols` has the name. This reads no debug data.
bool NamesAFunction(std::span<const Symbol> symbols, std::string_view name, bool go);

// Says that there is no such function, and suggests near ones.
absl::Status UnknownFunction(Program& program, std::string_view name, std::string_view source);

// The names of all functions, without signatures, as candidates for a suggestion.
std::vector<std::string> FunctionNames(std::span<const Symbol> symbols, bool go);

// The first few, in quotes.
std::string ListNames(std::span<const Function> functions);

// A note that some matches of a glob got no probe.
std::string LeftOut(std::span<const Function> functions, const absl::Status& first_error);

// The name of the function of which `copy` is a copy.
std::string NameOf(Program& program, const DebugCopy& copy);

}  // namespace tracerd::symbols
