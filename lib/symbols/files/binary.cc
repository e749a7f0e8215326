#include "lib/symbols/files/binary.h"

#include <algorithm>
#include <new>

namespace tracerd::symbols {
namespace {

// libdw would otherwise print a message of its own and exit.
__attribute__((noreturn)) void OnOutOfMemory() {
  if (const std::new_handler handler = std::get_new_handler()) handler();
  std::abort();
}

Dwarf* BeginDwarf(const ElfFile& file) {
  Dwarf* dwarf = dwarf_begin_elf(file.handle(), DWARF_C_READ, nullptr);
  if (dwarf != nullptr) dwarf_new_oom_handler(dwarf, OnOutOfMemory);
  return dwarf;
}

}  // namespace

Binary::Binary(Host& host, Location location, std::unique_ptr<ElfFile> elf)
    : host_(host), location_(std::move(location)), elf_(std::move(elf)), go_(IsGoProgram(*elf_)) {}

Binary::Binary(Host& host, std::shared_ptr<const std::string> names, std::vector<Symbol> symbols,
               absl::Status why)
    : host_(host),
      names_(std::move(names)),
      searched_(true),
      debug_status_(std::move(why)),
      symbols_(std::move(symbols)) {}

void Binary::FindDebugFiles() {
  if (std::exchange(searched_, true) || elf_->HasDwarf()) return;
  absl::StatusOr<DebugFile> found = FindDebugFile(host_, *elf_, location_);
  debug_status_ = found.status();
  if (found.ok()) debug_ = *std::move(found);
}

const SymbolTable& Binary::symbols() {
  if (symbols_) return *symbols_;
  FindDebugFiles();
  if (!debug_.elf) mini_ = ReadMiniDebugInfo(*elf_);
  std::vector<Symbol> all = ReadSymbols(*elf_);
  if (elf_->SectionOfType(SHT_SYMTAB).bytes.empty()) {
    const ElfFile* other = debug_.elf ? debug_.elf.get() : mini_.get();
    const std::vector<Symbol> more =
        other != nullptr ? ReadSymbols(*other) : ReadGoFunctions(*elf_);
    all.insert(all.end(), more.begin(), more.end());
  }
  return symbols_.emplace(std::move(all));
}

const std::map<uint64_t, LoadedPointer>& Binary::loaded_pointers() {
  if (!loaded_pointers_) loaded_pointers_ = ReadLoadedPointers(*elf_);
  return *loaded_pointers_;
}

Dwarf* Binary::dwarf() {
  FindDebugFiles();
  if (dwarf_ || !debug_status_.ok()) return dwarf_.get();
  const ElfFile& holder = debug_.elf ? *debug_.elf : *elf_;
  const Location& where = debug_.elf ? debug_.location : location_;
  absl::StatusOr<DebugFile> shared = FindSharedDebugFile(host_, holder, where);
  debug_status_ = shared.status();
  if (!shared.ok()) return nullptr;
  shared_ = *std::move(shared);
  dwarf_.reset(BeginDwarf(holder));
  if (!dwarf_) {
    debug_status_ = DamagedFile(where.path, dwarf_errmsg(-1));
  } else if (shared_.elf) {
    shared_dwarf_.reset(BeginDwarf(*shared_.elf));
    if (shared_dwarf_) dwarf_setalt(dwarf_.get(), shared_dwarf_.get());
  }
  return dwarf_.get();
}

const absl::Status& Binary::debug_status() {
  dwarf();
  return debug_status_;
}

Dwarf_CFI* Binary::eh_frame() {
  if (!eh_frame_ && elf_) eh_frame_.reset(dwarf_getcfi_elf(elf_->handle()));
  return eh_frame_.get();
}

Dwarf_CFI* Binary::debug_frame() { return dwarf_getcfi(dwarf()); }

}  // namespace tracerd::symbols
