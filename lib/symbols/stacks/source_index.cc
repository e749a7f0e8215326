#include "lib/symbols/stacks/source_index.h"

#include <dwarf.h>

#include <algorithm>

#include "lib/symbols/source/entries.h"
#include "lib/symbols/source/names.h"

namespace tracerd::symbols {
namespace {

template <typename Pieces>
void SortByAddress(Pieces& pieces) {
  std::stable_sort(pieces.begin(), pieces.end(),
                   [](const auto& a, const auto& b) { return a.range.begin < b.range.begin; });
}

bool HasScopedNames(Dwarf_Die die) {
  Dwarf_Die unit = UnitOf(OriginOf(die));
  const int language = dwarf_srclang(&unit);
  return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
         language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
         language == DW_LANG_Rust;
}

// The last row of that line which is not after the address.
const LineRow* NearestRow(const Outline& outline, uint64_t address, uint32_t line) {
  const LineRow* nearest = nullptr;
  for (const LineRow& row : outline.rows()) {
    if (row.address > address) break;
    if (row.position.line == line) nearest = &row;
  }
  return nearest;
}

}  // namespace

std::string FrameNameOf(std::string_view symbol, bool go) {
  const SymbolName name = SplitSymbol(symbol, go);
  std::string readable(name.stem);
  if (IsMangled(name.stem)) readable = std::string(WithoutSignature(Demangle(name.stem)));
  // Such as an OpenMP region, which would be taken for a call of the function around it.
  if (name.piece == Piece::kNotCalled) readable += symbol.substr(name.stem.size());
  return readable;
}

SourceIndex::SourceIndex(Binary& binary) : binary_(binary) {
  Dwarf* dwarf = binary.dwarf();
  Dwarf_CU* unit = nullptr;
  uint8_t type = 0;
  Dwarf_Die die;
  while (dwarf != nullptr &&
         dwarf_get_units(dwarf, unit, &unit, nullptr, &type, &die, nullptr) == 0) {
    if (type == DW_UT_compile || type == DW_UT_skeleton) AddPieces(die, units_);
  }
  SortByAddress(units_);
}

void SourceIndex::AddPieces(Dwarf_Die die, Pieces& pieces) const {
  for (const AddressRange& range : RangesOf(die)) {
    // The linker leaves the entries of functions that it discarded, with an address near zero.
    if (range.begin == range.end || range.begin == 0) continue;
    if (binary_.elf()->IsCode(range.begin)) pieces.push_back({range, die});
  }
}

std::optional<Dwarf_Die> SourceIndex::Find(const Pieces& pieces, uint64_t address) {
  // A few are looked at, since the units that describe one shared function overlap.
  constexpr int kNeighbours = 8;
  auto after = std::ranges::upper_bound(pieces, address, {},
                                        [](const Piece& piece) { return piece.range.begin; });
  for (int i = 0; i < kNeighbours && after != pieces.begin(); ++i) {
    if (!(--after)->range.Holds(address)) continue;
    // Of those, the linker kept the first one's code.
    while (after != pieces.begin() && std::prev(after)->range == after->range) --after;
    return after->die;
  }
  return std::nullopt;
}

void SourceIndex::AddFunctions(Dwarf_Die parent, int depth, Pieces& pieces) const {
  if (depth > kMaxEntryDepth) return;
  ForEachChild(parent, [&](Dwarf_Die& die) {
    switch (dwarf_tag(&die)) {
      case DW_TAG_subprogram:
        AddPieces(die, pieces);
        [[fallthrough]];
      case DW_TAG_namespace:
      case DW_TAG_module:
      case DW_TAG_class_type:
      case DW_TAG_structure_type:
      case DW_TAG_union_type:
      case DW_TAG_enumeration_type:
      case DW_TAG_lexical_block:
        return AddFunctions(die, depth + 1, pieces);
      default:
        return;
    }
  });
}

const SourceIndex::Pieces& SourceIndex::FunctionsOf(Dwarf_Die unit) {
  const auto [entry, is_new] = functions_.try_emplace(unit.addr);
  if (!is_new) return entry->second;
  binary_.host().SetOwnerOfOpens(binary_.location());
  Dwarf_Die split{};
  dwarf_cu_info(unit.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
  AddFunctions(split.addr != nullptr ? split : unit, 0, entry->second);
  SortByAddress(entry->second);
  return entry->second;
}

std::string SourceIndex::NameOf(Dwarf_Die die) const {
  if (const std::string_view linkage = LinkageNameOf(die); IsMangled(linkage)) {
    return FrameNameOf(linkage, binary_.go());
  }
  return HasScopedNames(die) ? std::string(WithoutSignature(DeclaredName(die)))
                             : std::string(StringOf(die, DW_AT_name));
}

std::vector<SourceFrame> SourceIndex::FramesAt(uint64_t address, uint32_t probed_line) {
  std::optional<Dwarf_Die> unit = Find(units_, address);
  if (!unit) return {SourceFrame()};
  const std::optional<Dwarf_Die> function = Find(FunctionsOf(*unit), address);
  if (!function) {  // as in assembly
    Dwarf_Line* line = dwarf_getsrc_die(&*unit, address);
    const auto row = line != nullptr ? ReadRow(*unit, line, paths_) : std::nullopt;
    return {row ? SourceFrame{"", row->position.file, row->position.line} : SourceFrame()};
  }
  const Outline& outline = outlines_.try_emplace(function->addr, *function, paths_).first->second;
  const LineRow* probed = probed_line != 0 ? NearestRow(outline, address, probed_line) : nullptr;
  SourcePosition position = probed != nullptr ? probed->position : outline.PositionAt(address);
  const Instance* instance =
      probed != nullptr ? &outline.OwnerOf(*probed) : &outline.InnermostAt(address);
  std::vector<SourceFrame> frames;
  for (; instance != nullptr; instance = instance->parent) {
    frames.push_back({NameOf(instance->die), position.file, position.line});
    position = instance->called;
  }
  return frames;
}

}  // namespace tracerd::symbols
