// The sites of a source line, chosen so that each time the line runs gives one hit.

#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string_view>

#include "lib/symbols/places/functions.h"
#include "lib/symbols/places/placement.h"

namespace tracerd::symbols {

// Adds the wanted lines of the wanted instances in the machine code of `frame`.
void PlaceLines(SiteAdder& adder, Dwarf_Die frame,
                const std::function<bool(const SourcePosition&)>& line_wanted,
                const std::function<bool(const Instance&)>& instance_wanted);

// The lines of one source file.
struct FileLines {
  std::map<uint32_t, std::vector<uint64_t>> statements;  // where each probeable line has code
  uint32_t last = 0;                                     // the last line with any code
};

// By path, for each file that `source` names.
std::map<std::string_view, FileLines> LinesOfSource(Program& program, std::string_view source);

// One function as its source has it. Static functions of one name are separate definitions.
struct Definition {
  std::string name;
  SourcePosition declared;
  std::vector<DebugCopy> copies;
  FileLines lines;
};

std::vector<Definition> DefinitionsOf(Program& program, const Function& function);

// The subprograms whose machine code holds `addresses`, each once.
std::vector<Dwarf_Die> FramesAt(Program& program, std::span<const uint64_t> addresses);

}  // namespace tracerd::symbols
