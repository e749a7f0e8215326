#include "lib/symbols/source/function_index.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/symbols/source/entries.h"
#include "lib/symbols/source/names.h"

namespace tracerd::symbols {
namespace {

bool HasPlainNames(int language) {
  return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
         language == DW_LANG_C11 || language == DW_LANG_Go || language == DW_LANG_Mips_Assembler;
}

std::string MissingSplitFile(Dwarf_Die skeleton) {
  std::string_view name = StringOf(skeleton, DW_AT_dwo_name);
  if (name.empty()) name = StringOf(skeleton, DW_AT_GNU_dwo_name);
  return fmt::format("{} is missing or from another build",
                     Quoted(JoinPath(StringOf(skeleton, DW_AT_comp_dir), name)));
}

}  // namespace

FunctionIndex::FunctionIndex(Binary& binary, bool lazy) : binary_(binary) {
  if (binary.dwarf() == nullptr) return;
  binary.host().Report(fmt::format("indexing {}", Printable(BaseName(binary.location().path))));
  if (lazy) directory_ = UnitDirectory::Of(binary.host(), *binary.elf());
  if (!directory_) AddAllUnits();
}

void FunctionIndex::AddAllUnits() {
  Dwarf* dwarf = binary_.dwarf();
  binary_.host().SetOwnerOfOpens(binary_.location());
  Dwarf_CU* unit = nullptr;
  uint8_t type = 0;
  Dwarf_Die die;
  Dwarf_Die split;
  int result = 0;
  while ((result = dwarf_get_units(dwarf, unit, &unit, nullptr, &type, &die, &split)) == 0) {
    if (type == DW_UT_compile) AddUnit(die);
    if (type != DW_UT_skeleton) continue;
    if (split.addr != nullptr) {
      AddUnit(split);
    } else if (problem_.empty()) {
      problem_ = MissingSplitFile(die);
    }
  }
  if (result < 0) problem_ = fmt::format("the debug data is damaged ({})", dwarf_errmsg(-1));
  SortFramesFrom(0);
}

void FunctionIndex::SortFramesFrom(size_t first) {
  const auto by_address = [](const Frame& a, const Frame& b) {
    return a.range.begin < b.range.begin;
  };
  const auto middle = frames_.begin() + static_cast<ptrdiff_t>(first);
  std::stable_sort(middle, frames_.end(), by_address);
  std::inplace_merge(frames_.begin(), middle, frames_.end(), by_address);
}

void FunctionIndex::AddUnits(std::span<const uint32_t> offsets) {
  const size_t before = frames_.size();
  for (const uint32_t offset : offsets) {
    Dwarf_Die unit;
    if (added_.insert(offset).second && dwarf_offdie(binary_.dwarf(), offset, &unit) != nullptr)
      AddUnit(unit);
  }
  if (frames_.size() > before) SortFramesFrom(before);
}

std::vector<const DebugFunction*> FunctionIndex::Functions(const NameTest& wanted) {
  if (directory_) AddUnits(directory_->WithFunctions(wanted));
  std::vector<const DebugFunction*> found;
  for (const DebugFunction& function : functions_) {
    if (!function.name.empty() && wanted(function.name)) found.push_back(&function);
  }
  return found;
}

std::vector<Dwarf_Die> FunctionIndex::Units() {
  if (directory_) AddUnits(directory_->Named([](std::string_view) { return true; }));
  return units_;
}

std::vector<Dwarf_Die> FunctionIndex::UnitsNamed(const NameTest& wanted) {
  if (directory_) AddUnits(directory_->Named(wanted));
  std::vector<Dwarf_Die> found = units_;
  std::erase_if(found, [&](Dwarf_Die unit) { return !wanted(StringOf(unit, DW_AT_name)); });
  return found;
}

void FunctionIndex::AddUnit(Dwarf_Die unit) {
  if (dwarf_tag(&unit) == DW_TAG_invalid) problem_ = "the debug data is damaged";
  plain_unit_ = HasPlainNames(dwarf_srclang(&unit));
  const size_t before = frames_.size();
  Walk(unit, nullptr, 0);
  if (frames_.size() > before) units_.push_back(unit);
}

void FunctionIndex::Walk(Dwarf_Die parent, const Dwarf_Die* frame, int depth) {
  if (depth > kMaxEntryDepth) return;
  ForEachChild(parent, [&](Dwarf_Die& die) {
    switch (dwarf_tag(&die)) {
      case DW_TAG_subprogram:
        if (AddCopy(die, die)) return Walk(die, &die, depth + 1);
        [[fallthrough]];
      case DW_TAG_namespace:
      case DW_TAG_module:
      case DW_TAG_class_type:
      case DW_TAG_structure_type:
      case DW_TAG_union_type:
      case DW_TAG_enumeration_type:
        if (!plain_unit_) Walk(die, nullptr, depth + 1);
        return;
      case DW_TAG_inlined_subroutine:
        if (frame != nullptr) AddCopy(die, *frame);
        [[fallthrough]];
      case DW_TAG_lexical_block:
        return Walk(die, frame, depth + 1);
      default:
        return;
    }
  });
}

bool FunctionIndex::AddCopy(Dwarf_Die die, Dwarf_Die frame) {
  const std::optional<uint64_t> start = StartOf(die);
  if (!start) return false;
  if (die.addr == frame.addr) {
    // The linker leaves the entries of functions that it discarded, with an address near zero.
    if (*start == 0 || !binary_.elf()->IsCode(*start)) return false;
    for (const AddressRange& range : RangesOf(die)) frames_.push_back({range, die});
  }
  const Dwarf_Die origin = OriginOf(die);
  const auto [found, added] = by_origin_.try_emplace(origin.addr, functions_.size());
  if (added) {
    // With link-time optimisation, a function's language is not that of the unit with its code.
    Dwarf_Die unit = UnitOf(origin);
    const bool plain = origin.cu == die.cu ? plain_unit_ : HasPlainNames(dwarf_srclang(&unit));
    functions_.push_back({StringOf(origin, DW_AT_name), plain || plain_unit_});
  }
  functions_[found->second].copies.push_back({die, frame});
  return true;
}

std::optional<Dwarf_Die> FunctionIndex::FrameAt(uint64_t address) {
  const std::optional<Dwarf_Die> known = KnownFrameAt(address);
  const Symbol* holder = known || !directory_ ? nullptr : binary_.symbols().Holding(address);
  if (holder == nullptr) return known;
  // The debug data has one of the names of the code, and the others are aliases.
  const std::span<const Symbol> code = binary_.symbols().code();
  for (const Symbol& symbol :
       std::ranges::equal_range(code, holder->address, {}, &Symbol::address)) {
    AddUnits(directory_->WithFunction(SplitSymbol(symbol.name, false).stem));
  }
  return KnownFrameAt(address);
}

std::optional<Dwarf_Die> FunctionIndex::KnownFrameAt(uint64_t address) const {
  auto after = std::ranges::upper_bound(frames_, address, {},
                                        [](const Frame& frame) { return frame.range.begin; });
  if (after == frames_.begin()) return std::nullopt;
  // Of the units that describe one shared function, the linker kept the first one's code.
  const uint64_t begin = std::prev(after)->range.begin;
  std::optional<Dwarf_Die> found;
  while (after != frames_.begin() && (--after)->range.begin == begin) {
    if (after->range.Holds(address)) found = after->die;
  }
  return found;
}

const DebugFunction* FunctionIndex::FunctionOf(Dwarf_Die die) const {
  const auto found = by_origin_.find(OriginOf(die).addr);
  return found == by_origin_.end() ? nullptr : &functions_[found->second];
}

}  // namespace tracerd::symbols
