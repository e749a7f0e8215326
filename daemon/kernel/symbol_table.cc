#include "daemon/kernel/symbol_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/base/units.h"

namespace tracerd::kernel {
namespace {

// kallsyms gives no sizes, and no function is this large.
constexpr uint64_t kMaxOffset = 128 * 1024;

}  // namespace

SymbolTable::SymbolTable(std::string_view kallsyms) {
  for (const std::string_view line : Split(kallsyms, '\n')) {  // "ADDRESS T name\t[module]"
    const size_t space = line.find(' ');
    const uint64_t address = ParseInteger<uint64_t>(line.substr(0, space), 16).value_or(0);
    if (address == 0 || space == std::string_view::npos || space + 3 >= line.size()) continue;
    const bool code = std::string_view("TtWw").find(line[space + 1]) != std::string_view::npos;
    symbols_.push_back({address, static_cast<uint32_t>(names_.size()), code});
    const std::string_view name = line.substr(space + 3);
    if (code) names_.append(name.substr(0, name.find('\t'))).push_back('\0');
  }
  std::ranges::stable_sort(symbols_, {}, &Symbol::address);
}

std::optional<std::string> SymbolTable::Name(uint64_t address) const {
  const auto after = std::ranges::upper_bound(symbols_, address, {}, &Symbol::address);
  if (after == symbols_.begin()) return std::nullopt;
  const Symbol& symbol = *std::prev(after);
  const uint64_t offset = address - symbol.address;
  if (!symbol.code || offset > kMaxOffset) return std::nullopt;
  const std::string name = ToUtf8(names_.c_str() + symbol.name_offset);
  return offset == 0 ? name : fmt::format("{}+{:#x}", name, offset);
}

}  // namespace tracerd::kernel
