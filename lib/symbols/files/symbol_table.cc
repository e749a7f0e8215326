#include "lib/symbols/files/symbol_table.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace tracerd::symbols {
namespace {

constexpr uint16_t kHiddenVersion = 0x8000;

std::map<uint16_t, std::string_view> ReadVersionNames(const ElfFile& file) {
  const Section& section = file.SectionOfType(SHT_GNU_verdef);
  const Section& strings = file.SectionAtIndex(section.header.sh_link);
  std::map<uint16_t, std::string_view> names;
  for (size_t at = 0; at < section.bytes.size();) {
    const auto definition = ByteCursor(section.bytes.substr(at)).Read<Elf64_Verdef>();
    ByteCursor cursor(section.bytes.substr(at));
    cursor.Take(definition.vd_aux);
    const auto name = cursor.Read<Elf64_Verdaux>();
    if (cursor.ok() && (definition.vd_flags & VER_FLG_BASE) == 0) {
      names[definition.vd_ndx] = strings.StringAt(name.vda_name);
    }
    if (definition.vd_next == 0) break;
    at += definition.vd_next;
  }
  return names;
}

std::optional<Symbol::Kind> KindOf(const Elf64_Sym& entry, const Section& home) {
  if (entry.st_shndx == SHN_UNDEF || (home.header.sh_flags & SHF_ALLOC) == 0) return std::nullopt;
  const bool code = (home.header.sh_flags & SHF_EXECINSTR) != 0;
  switch (ELF64_ST_TYPE(entry.st_info)) {
    case STT_FUNC:
      return code ? Symbol::Kind::kFunction : Symbol::Kind::kData;
    case STT_GNU_IFUNC:
      return Symbol::Kind::kIndirect;
    case STT_NOTYPE:
      return code ? Symbol::Kind::kLabel : Symbol::Kind::kData;
    case STT_OBJECT:
      return Symbol::Kind::kData;
    default:
      return std::nullopt;
  }
}

void ReadTable(const ElfFile& file, uint32_t type, std::vector<Symbol>& out) {
  const Section& table = file.SectionOfType(type);
  const Section& strings = file.SectionAtIndex(table.header.sh_link);
  const bool dynamic = type == SHT_DYNSYM;
  auto version_names = ReadVersionNames(file);
  const auto versions = file.SectionOfType(SHT_GNU_versym).Entries<uint16_t>();
  const auto entries = table.Entries<Elf64_Sym>();
  out.reserve(out.size() + entries.size());
  std::string_view source;
  for (size_t i = 0; i < entries.size(); ++i) {
    const Elf64_Sym& entry = entries[i];
    const std::string_view name = strings.StringAt(entry.st_name);
    if (ELF64_ST_TYPE(entry.st_info) == STT_FILE) source = name;
    const Section& home = file.SectionAtIndex(entry.st_shndx);
    const auto kind = KindOf(entry, home);
    if (!kind || name.empty()) continue;
    Symbol& symbol = out.emplace_back(
        Symbol{.name = name,
               .address = entry.st_value + (file.type() == ET_REL ? home.header.sh_addr : 0),
               .size = entry.st_size,
               .kind = *kind,
               .global = ELF64_ST_BIND(entry.st_info) != STB_LOCAL});
    if (!symbol.global) symbol.source = source;
    if (const size_t at = name.find('@'); at != std::string_view::npos && at != 0) {
      symbol.name = name.substr(0, at);
      symbol.version = name.substr(name.rfind('@') + 1);
    }
    if (!dynamic) continue;
    const uint16_t version = i < versions.size() ? versions[i] : 0;
    symbol.version = version_names[version & ~kHiddenVersion];
    symbol.exported = symbol.global && (version & kHiddenVersion) == 0;
  }
}

// Of the names for one address, the one that people know sorts first.
bool IsPlainer(const Symbol& a, const Symbol& b) {
  const auto plainness = [](const Symbol& symbol) {
    return std::tuple(symbol.kind, !symbol.exported, symbol.name.find_first_not_of('_'),
                      symbol.name.size(), symbol.name);
  };
  return plainness(a) < plainness(b);
}

}  // namespace

std::vector<Symbol> ReadSymbols(const ElfFile& file) {
  std::vector<Symbol> symbols;
  ReadTable(file, SHT_DYNSYM, symbols);
  ReadTable(file, SHT_SYMTAB, symbols);
  return symbols;
}

SymbolTable::SymbolTable(std::vector<Symbol> symbols) : code_(std::move(symbols)) {
  const auto is_data = [](const Symbol& symbol) { return symbol.kind == Symbol::Kind::kData; };
  data_.reserve(code_.size());  // address space only, as pages count once they are written
  std::ranges::copy_if(code_, std::back_inserter(data_), is_data);
  std::erase_if(code_, is_data);
  std::sort(code_.begin(), code_.end(), [](const Symbol& a, const Symbol& b) {
    return a.address != b.address ? a.address < b.address : IsPlainer(a, b);
  });
  // A label inside a function is no function, and would hide the one around it from Holding().
  uint64_t covered_to = 0;
  uint64_t start = 0;
  std::erase_if(code_, [&](const Symbol& symbol) {
    if (symbol.size != 0) {
      start = symbol.address;
      covered_to = std::max(covered_to, symbol.address + symbol.size);
    }
    const bool inside = symbol.kind == Symbol::Kind::kLabel && symbol.size == 0 &&
                        symbol.address > start && symbol.address < covered_to;
    if (inside) data_.push_back(symbol);
    return inside;
  });
}

const Symbol* SymbolTable::StartingAt(uint64_t address) const {
  const auto found = std::ranges::lower_bound(code_, address, {}, &Symbol::address);
  return found != code_.end() && found->address == address ? &*found : nullptr;
}

const Symbol* SymbolTable::Holding(uint64_t address) const {
  const auto after = std::ranges::upper_bound(code_, address, {}, &Symbol::address);
  if (after == code_.begin()) return nullptr;
  const Symbol* symbol = StartingAt(std::prev(after)->address);
  return address - symbol->address < std::max<uint64_t>(symbol->size, 1) ? symbol : nullptr;
}

const Symbol* SymbolTable::Named(std::string_view name) const {
  const Symbol* best = nullptr;
  for (const auto* list : {&data_, &code_}) {
    for (const Symbol& symbol : *list) {
      if (symbol.name != name) continue;
      if (symbol.global) return &symbol;
      if (best == nullptr) best = &symbol;
    }
  }
  return best;
}

const Symbol* SymbolTable::DataHolding(uint64_t address) const {
  const auto found = std::ranges::find_if(data_, [&](const Symbol& symbol) {
    return address - symbol.address < std::max<uint64_t>(symbol.size, 1);
  });
  return found == data_.end() ? nullptr : &*found;
}

size_t SymbolTable::CountNamed(std::string_view name) const {
  std::set<uint64_t> addresses;
  for (const auto* list : {&data_, &code_}) {
    for (const Symbol& symbol : *list) {
      if (symbol.name == name) addresses.insert(symbol.address);
    }
  }
  return addresses.size();
}

}  // namespace tracerd::symbols
