// The symbols of a file, from every table that it or its debug data has.

#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "lib/symbols/files/elf_file.h"

namespace tracerd::symbols {

// Its strings belong to the file that it was read from.
struct Symbol {
  enum class Kind : uint8_t {
    kFunction,
    kIndirect,  // an IFUNC: the address is that of its resolver
    kLabel,     // in code, without a type
    kData,
  };

  std::string_view name;     // without its version
  std::string_view version;  // such as "GLIBC_2.2.5", or empty
  std::string_view source;   // the file of a local symbol, where the table says
  uint64_t address = 0;
  uint64_t size = 0;
  Kind kind = Kind::kFunction;
  bool global = false;
  bool exported = false;  // another file that asks for the name gets this symbol
};

std::vector<Symbol> ReadSymbols(const ElfFile& file);

class SymbolTable {
 public:
  SymbolTable() = default;
  explicit SymbolTable(std::vector<Symbol> symbols);

  // By address. A function that two tables list is here twice.
  std::span<const Symbol> code() const { return code_; }

  std::span<const Symbol> data() const { return data_; }

  // The function that holds an address, by the plainest of its names. Null if there is none.
  const Symbol* Holding(uint64_t address) const;
  const Symbol* StartingAt(uint64_t address) const;

  // The first symbol of that name, code or data, or null. A global one is preferred.
  const Symbol* Named(std::string_view name) const;

  const Symbol* DataHolding(uint64_t address) const;

  // How many distinct addresses have that name.
  size_t CountNamed(std::string_view name) const;

 private:
  std::vector<Symbol> code_;
  std::vector<Symbol> data_;
};

}  // namespace tracerd::symbols
