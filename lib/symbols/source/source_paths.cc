#include "lib/symbols/source/source_paths.h"

#include <dwarf.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/symbols/files/host.h"
#include "lib/symbols/source/entries.h"

namespace tracerd::symbols {

std::string_view SourcePaths::Complete(Dwarf_Die unit, const char* recorded) {
  if (recorded == nullptr) return "";
  const auto [found, added] = paths_.try_emplace(recorded);
  if (added) {
    const std::string_view folder = StringOf(unit, DW_AT_comp_dir);
    found->second = JoinPath(folder.starts_with('/') ? folder : "", recorded);
  }
  return found->second;
}

// libdw's own functions for this take DWARF 5's file 0, which clang uses, for "no file".
std::string_view SourcePaths::FileOf(Dwarf_Die die, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word index = 0;
  Dwarf_Die unit;
  Dwarf_Half version = 0;
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(dwarf_attr_integrate(&die, attribute, &found), &index) != 0 ||
      dwarf_cu_die(found.cu, &unit, &version, nullptr, nullptr, nullptr, nullptr, nullptr) ==
          nullptr ||
      (index == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, nullptr) != 0) {
    return "";
  }
  return Complete(unit, dwarf_filesrc(files, index, nullptr, nullptr));
}

SourcePosition SourcePaths::DeclarationOf(Dwarf_Die die) {
  return {FileOf(die, DW_AT_decl_file), static_cast<uint32_t>(NumberOf(die, DW_AT_decl_line)),
          static_cast<uint32_t>(NumberOf(die, DW_AT_decl_column))};
}

SourcePosition SourcePaths::CallOf(Dwarf_Die inlined) {
  return {FileOf(inlined, DW_AT_call_file),
          static_cast<uint32_t>(NumberOf(inlined, DW_AT_call_line)),
          static_cast<uint32_t>(NumberOf(inlined, DW_AT_call_column))};
}

bool SourceMatches(std::string_view wanted, std::string_view path) {
  const auto same = [](std::string_view a, std::string_view b) {
    return a == b || GlobMatch(a, b);
  };
  if (!same(BaseName(wanted), BaseName(path))) return false;
  const auto components = [](std::string_view text) {
    std::vector<std::string_view> parts = Split(text, '/');
    std::erase_if(parts, [](std::string_view part) { return part == "." || part == ".."; });
    return parts;
  };
  const std::vector<std::string_view> want = components(wanted);
  const std::vector<std::string_view> have = components(path);
  // A path that was recorded in part can only be compared as far as it goes.
  if (want.size() > have.size() && path.starts_with('/')) return false;
  const auto common = static_cast<ptrdiff_t>(std::min(want.size(), have.size()));
  return std::equal(want.rbegin(), want.rbegin() + common, have.rbegin(), same);
}

}  // namespace tracerd::symbols
