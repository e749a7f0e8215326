// What the sites of one probe share while their values are compiled.

#pragma once

#include <map>
#include <vector>

#include "lib/symbols/values/btf_types.h"
#include "lib/symbols/values/call_sites.h"
#include "lib/symbols/values/dwarf_search.h"
#include "lib/symbols/values/dwarf_types.h"
#include "lib/symbols/values/image.h"
#include "lib/symbols/values/site_context.h"

namespace tracerd::symbols::values {

struct Program {
  explicit Program(const FileContext& context)
      : file(context),
        image(context.elf),
        search(context.dwarf),
        btf(context.kernel_btf),
        calls(image, search) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  DwarfTypes& TypesIn(die::Language language) {
    return dwarf_types.try_emplace(language, search, language).first->second;
  }

  const FileContext& file;
  Image image;
  DwarfSearch search;
  BtfTypes btf;
  CallSites calls;
  std::map<die::Language, DwarfTypes> dwarf_types;
  std::map<const void*, bool> dropped_results;  // by function
};

}  // namespace tracerd::symbols::values
