// The source files that debug data names.

#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

namespace tracerd::symbols {

struct SourcePosition {
  std::string_view file;  // empty if unknown
  uint32_t line = 0;
  uint32_t column = 0;

  bool SameLine(const SourcePosition& other) const {
    return line == other.line && file == other.file;
  }
  auto operator<=>(const SourcePosition&) const = default;
};

// Makes paths absolute where their unit says from where, and owns the results.
class SourcePaths {
 public:
  // `recorded` comes from libdw, and may be null.
  std::string_view Complete(Dwarf_Die unit, const char* recorded);

  SourcePosition DeclarationOf(Dwarf_Die die);
  SourcePosition CallOf(Dwarf_Die inlined);

 private:
  std::string_view FileOf(Dwarf_Die die, unsigned attribute);

  std::unordered_map<const char*, std::string> paths_;
};

// Whether the `SRC` of a spec names `path`: by its last components, which may be globs.
bool SourceMatches(std::string_view wanted, std::string_view path);

}  // namespace tracerd::symbols
