// A program, library, kernel or module, together with whatever debug data was found for it.

#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "lib/symbols/files/debug_files.h"
#include "lib/symbols/files/elf_file.h"
#include "lib/symbols/files/host.h"
#include "lib/symbols/files/runtime_tables.h"
#include "lib/symbols/files/symbol_table.h"

namespace tracerd::symbols {

// Everything is read when it is first asked for.
class Binary {
 public:
  // `host` must outlive this.
  Binary(Host& host, Location location, std::unique_ptr<ElfFile> elf);

  // A kernel or module of which only the symbols are known. They point into `names`. `why` says
  // which debug file is missing.
  Binary(Host& host, std::shared_ptr<const std::string> names, std::vector<Symbol> symbols,
         absl::Status why);

  Host& host() const { return host_; }
  const Location& location() const { return location_; }
  const ElfFile* elf() const { return elf_.get(); }  // null if only symbols are known
  bool go() const { return go_; }

  const SymbolTable& symbols();
  const std::map<uint64_t, LoadedPointer>& loaded_pointers();

  // Each may be null.
  Dwarf* dwarf();
  Dwarf_CFI* eh_frame();
  Dwarf_CFI* debug_frame();

  // What is missing or damaged, if dwarf() is null.
  const absl::Status& debug_status();

  // Whether a file that this needs was looked for in vain. It may be there next time.
  bool lacks_a_file() const { return searched_ && !debug_status_.ok(); }

 private:
  void FindDebugFiles();

  Host& host_;
  Location location_;
  std::unique_ptr<ElfFile> elf_;
  std::shared_ptr<const std::string> names_;
  bool go_ = false;

  bool searched_ = false;
  absl::Status debug_status_;
  DebugFile debug_;
  DebugFile shared_;
  std::unique_ptr<ElfFile> mini_;
  std::optional<SymbolTable> symbols_;
  std::optional<std::map<uint64_t, LoadedPointer>> loaded_pointers_;
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> shared_dwarf_{nullptr, dwarf_end};
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_{nullptr, dwarf_end};
  std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> eh_frame_{nullptr, dwarf_cfi_end};
};

}  // namespace tracerd::symbols
