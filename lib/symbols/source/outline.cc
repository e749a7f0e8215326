#include "lib/symbols/source/outline.h"

#include <dwarf.h>

#include <algorithm>

#include "lib/symbols/source/entries.h"

namespace tracerd::symbols {
namespace {

// Whether a line can be part of an instance's own source.
bool MayOwn(const Instance& instance, const SourcePosition& position) {
  const SourcePosition& declared = instance.declared;
  if (declared.line == 0) return true;
  if (declared.file != position.file || declared.line > position.line) return false;
  // A function that is called further down its file has ended by then, unless it calls itself.
  const SourcePosition& called = instance.called;
  return instance.parent == nullptr || instance.parent->origin == instance.origin ||
         called.file != position.file || called.line <= declared.line ||
         called.line > position.line;
}

// A statement with no instructions of its own is marked at the edge of its instance.
bool Touches(const Instance& instance, uint64_t address) {
  return instance.start == address ||
         std::ranges::any_of(instance.ranges, [&](const AddressRange& range) {
           return range.begin <= address && address <= range.end;
         });
}

size_t FirstRowFrom(Dwarf_Lines* lines, size_t count, uint64_t address) {
  size_t first = 0;
  while (first < count) {
    const size_t middle = first + (count - first) / 2;
    Dwarf_Addr found = 0;
    dwarf_lineaddr(dwarf_onesrcline(lines, middle), &found);
    if (found < address) {
      first = middle + 1;
    } else {
      count = middle;
    }
  }
  return first;
}

}  // namespace

std::optional<LineRow> ReadRow(Dwarf_Die unit, Dwarf_Line* line, SourcePaths& paths) {
  LineRow row;
  bool ends_sequence = false;
  int number = 0;
  int column = 0;
  if (dwarf_lineendsequence(line, &ends_sequence) != 0 || ends_sequence) return std::nullopt;
  dwarf_lineaddr(line, &row.address);
  dwarf_lineno(line, &number);
  dwarf_linecol(line, &column);
  dwarf_linebeginstatement(line, &row.statement);
  dwarf_lineprologueend(line, &row.ends_prologue);
  row.position = {paths.Complete(unit, dwarf_linesrc(line, nullptr, nullptr)),
                  static_cast<uint32_t>(number), static_cast<uint32_t>(column)};
  row.statement &= number != 0;
  return row;
}

bool Instance::Holds(uint64_t address) const {
  return std::ranges::any_of(ranges,
                             [&](const AddressRange& range) { return range.Holds(address); });
}

Outline::Outline(Dwarf_Die frame, SourcePaths& paths) {
  instances_.push_back({.die = frame});
  std::vector<size_t> parents = {0};
  AddInstances(frame, 0, parents, 0);
  for (size_t i = 0; i < instances_.size(); ++i) {
    Instance& instance = instances_[i];
    instance.origin = OriginOf(instance.die).addr;
    instance.start = StartOf(instance.die).value_or(0);
    instance.ranges = RangesOf(instance.die);
    instance.declared = paths.DeclarationOf(instance.die);
    if (i == 0) continue;
    instance.parent = &instances_[parents[i]];
    instance.called = paths.CallOf(instance.die);
  }
  AddRows(paths);
  // Go records no line of declaration, but gives that line to a function's first instruction.
  if (instances_[0].declared.line == 0) instances_[0].declared = PositionAt(function().start);

  const bool gcc = StringOf(UnitOf(frame), DW_AT_producer).starts_with("GNU ");
  marks_statements_ = gcc && !std::ranges::all_of(rows_, &LineRow::statement);
  optimized_ = gcc ? marks_statements_
                   : instances_.size() > 1 || dwarf_hasattr(&frame, DW_AT_call_all_calls) != 0 ||
                         dwarf_hasattr(&frame, DW_AT_GNU_all_call_sites) != 0;
}

void Outline::AddInstances(Dwarf_Die parent, size_t owner, std::vector<size_t>& parents,
                           int depth) {
  if (depth > kMaxEntryDepth) return;
  ForEachChild(parent, [&](Dwarf_Die child) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_inlined_subroutine && StartOf(child)) {
      instances_.push_back({.die = child});
      parents.push_back(owner);
      AddInstances(child, instances_.size() - 1, parents, depth + 1);
    } else if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) {
      AddInstances(child, owner, parents, depth + 1);
    }
  });
}

void Outline::AddRows(SourcePaths& paths) {
  Dwarf_Die unit = UnitOf(function().die);
  Dwarf_Lines* lines = nullptr;
  size_t count = 0;
  if (dwarf_getsrclines(&unit, &lines, &count) != 0) return;
  std::vector<AddressRange> ranges = function().ranges;
  std::ranges::sort(ranges);
  uint64_t done = 0;
  for (const AddressRange& range : ranges) {
    const size_t end = FirstRowFrom(lines, count, range.end);
    for (size_t i = FirstRowFrom(lines, count, std::max(range.begin, done)); i < end; ++i) {
      if (const auto row = ReadRow(unit, dwarf_onesrcline(lines, i), paths)) rows_.push_back(*row);
    }
    done = std::max(done, range.end);
  }
}

std::span<const LineRow> Outline::RowsAt(uint64_t address) const {
  const auto [first, last] =
      std::equal_range(rows_.begin(), rows_.end(), LineRow{.address = address},
                       [](const LineRow& a, const LineRow& b) { return a.address < b.address; });
  return {first, last};
}

const Instance& Outline::InstanceOf(Dwarf_Die die) const {
  for (const Instance& instance : instances_) {
    if (instance.die.addr == die.addr) return instance;
  }
  return function();
}

const Instance& Outline::InnermostAt(uint64_t address) const {
  const Instance* found = &function();
  for (const Instance& instance : instances_) {
    if (instance.Holds(address)) found = &instance;
  }
  return *found;
}

const Instance& Outline::OwnerOf(const LineRow& row) const {
  const Instance* best = nullptr;
  // The nearest declaration above the line wins, and of its instances the one that is running.
  const auto rank = [&](const Instance& instance) {
    const bool unknown = instance.declared.line == 0;
    const bool calls_it = unknown && instance.called.SameLine(row.position);
    const bool holds = instance.Holds(row.address);
    return std::tuple(!unknown || (holds && !calls_it),
                      unknown ? row.position.line : instance.declared.line, holds);
  };
  for (const Instance& instance : instances_) {
    if (!MayOwn(instance, row.position) || !Touches(instance, row.address)) continue;
    if (best == nullptr || rank(instance) >= rank(*best)) best = &instance;
  }
  return best != nullptr ? *best : InnermostAt(row.address);
}

SourcePosition Outline::PositionAt(uint64_t address) const {
  const auto after = std::ranges::upper_bound(rows_, address, {}, &LineRow::address);
  return after == rows_.begin() ? SourcePosition{} : std::prev(after)->position;
}

std::vector<Dwarf_Die> Outline::BlocksAt(const Instance& instance, uint64_t address) {
  std::vector<Dwarf_Die> blocks = {instance.die};
  for (size_t known = 0; known < blocks.size() && known < kMaxEntryDepth;) {
    ForEachChild(blocks[known++], [&](Dwarf_Die child) {
      if (blocks.size() == known && dwarf_tag(&child) == DW_TAG_lexical_block &&
          dwarf_haspc(&child, address) == 1) {
        blocks.push_back(child);
      }
    });
  }
  std::ranges::reverse(blocks);
  return blocks;
}

}  // namespace tracerd::symbols
