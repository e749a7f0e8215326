// The functions, lines and variables of a program or of the kernel.
//
// Each `file` below is the program or library that was searched. It is empty for the kernel.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tracerd/client/probe.h"
#include "tracerd/client/schema.h"

namespace tracerd::client {

struct Function {
  std::string name;         // in a form that a spec accepts
  std::string source_file;  // empty if not known
  uint32_t line = 0;
  bool inlined_only = false;
};

struct FunctionList {
  std::string file;
  std::vector<Function> functions;
};

struct SourceLine {
  uint32_t line = 0;
  std::string text;
  bool probeable = false;
};

// Consecutive lines of one source file.
struct Listing {
  std::string function;  // empty if a range of lines was asked for
  std::string source_file;
  uint32_t declaration_line = 0;  // the line that FUNC:0 stands for
  bool has_source = false;        // whether the lines have their text
  std::vector<SourceLine> lines;
};

struct LineList {
  std::string file;
  std::vector<Listing> listings;  // one for each definition of the function
};

struct Variable {
  std::string name;
  std::string type;  // as the source spells it
  bool parameter = false;
  MissingReason missing = MissingReason::kNone;  // why it cannot be read here
};

struct SiteVariables {
  Site site;
  std::vector<Variable> variables;
};

struct VariableList {
  std::string file;
  std::vector<SiteVariables> sites;
};

}  // namespace tracerd::client
