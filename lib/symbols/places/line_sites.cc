#include "lib/symbols/places/line_sites.h"

#include <dwarf.h>

#include <algorithm>

#include "lib/symbols/places/copies.h"
#include "lib/symbols/places/entry_sites.h"
#include "lib/symbols/source/entries.h"

namespace tracerd::symbols {
namespace {

using arch::Instruction;

// The rows of one line in one instance, by address. Some begin the line; the others continue it.
class LineStarts {
 public:
  LineStarts(const Outline& outline, const FunctionCode* code, const Instance& instance,
             std::vector<LineRow> rows)
      : outline_(outline), code_(code), instance_(instance), rows_(std::move(rows)) {}

  std::vector<LineRow> Choose() {
    // Only an optimiser duplicates code, so without one the first row is the only beginning.
    if (!outline_.optimized() || code_ == nullptr || rows_.size() == 1) return {rows_.front()};
    if (outline_.marks_statements()) {
      KeepFirstStatement();
    } else {
      KeepLikelyCopies();
    }
    const LineRow first = rows_.front();
    std::set<uint64_t> continuations;
    for (const LineRow& row : rows_) FindContinuations(row, continuations);
    std::erase_if(rows_, [&](const LineRow& row) { return continuations.contains(row.address); });
    return rows_.empty() ? std::vector{first} : rows_;
  }

 private:
  bool HasRowAt(uint64_t address) const {
    return std::ranges::binary_search(rows_, address, {}, &LineRow::address);
  }

  void KeepFirstStatement() {
    const auto column = [](const LineRow& row) { return row.position.column; };
    const uint32_t leftmost = column(std::ranges::min(rows_, {}, column));
    std::erase_if(rows_, [&](const LineRow& row) { return column(row) != leftmost; });
  }

  bool LeadsForwardTo(uint64_t from, uint64_t to) const {
    bool found = false;
    code_->Explore({from}, [&](const Instruction& at) {
      found |= at.address == to;
      return !found && at.address >= from && at.address < to;
    });
    return found;
  }

  // Other compilers start a row wherever the line changes, so also in the middle of a statement. A
  // row is taken for a copy of the first if it is the same operation, or is on a path of its own.
  void KeepLikelyCopies() {
    std::set<uint64_t> reached;
    code_->Explore({code_->entry()}, [&](const Instruction& at) {
      return !HasRowAt(at.address) || !reached.insert(at.address).second;
    });
    const LineRow first = reached.empty()
                              ? rows_.front()
                              : *std::ranges::find(rows_, *reached.begin(), &LineRow::address);
    const auto operation = [&](const LineRow& row) {
      const Instruction* at = code_->At(row.address);
      return at != nullptr ? at->operation : 0;
    };
    std::erase_if(rows_, [&](const LineRow& row) {
      if (row.position == first.position && operation(row) == operation(first)) return false;
      return !reached.contains(row.address) || LeadsForwardTo(first.address, row.address);
    });
  }

  // Whether `row` ends the statement that began at `start`. Those of functions that it calls do
  // not.
  bool EndsStatement(const LineRow& row, const LineRow& start) const {
    if (!row.statement || row.position == start.position) return false;
    if (!outline_.marks_statements() && row.position.SameLine(start.position)) return false;
    const Instance& owner = outline_.OwnerOf(row);
    return &owner == &instance_ || !owner.IsWithin(instance_);
  }

  // Finds the rows that follow `start` with no other statement between, as those of a macro do.
  void FindContinuations(const LineRow& start, std::set<uint64_t>& found) const {
    code_->Explore({start.address}, [&](const Instruction& at) {
      bool begun = at.address != start.address;
      for (const LineRow& row : outline_.RowsAt(at.address)) {
        const bool own = row.statement && row.position.SameLine(start.position);
        if (begun && EndsStatement(row, start)) return false;
        if (own && at.address != start.address && HasRowAt(at.address)) {
          found.insert(at.address);
          return false;
        }
        begun |= own;
      }
      return true;
    });
  }

  const Outline& outline_;
  const FunctionCode* code_;
  const Instance& instance_;
  std::vector<LineRow> rows_;
};

// Visits the statements of a function that `could_be` lets through, with their owners.
void ForEachStatement(const Outline& outline,
                      const std::function<bool(const SourcePosition&)>& could_be,
                      const std::function<void(const Instance&, const LineRow&)>& visit) {
  for (const LineRow& row : outline.rows()) {
    if (row.statement && could_be(row.position)) visit(outline.OwnerOf(row), row);
  }
  if (outline.marks_statements()) return;
  // A line that only calls an inlined function then has no row of its own.
  for (const Instance& instance : outline.instances().subspan(1)) {
    if (instance.called.line == 0 || !could_be(instance.called)) continue;
    visit(*instance.parent, {.address = instance.start, .position = instance.called});
  }
}

void AddLine(SiteAdder& adder, const Outline& outline, const Instance& instance,
             const LineRow& row) {
  const DebugCopy copy{instance.die, outline.function().die};
  if (copy.inlined() || row.address != instance.start) {
    adder.Add({.address = row.address, .copy = copy, .position = row.position});
    return;
  }
  const std::optional<CodeCopy> whole = DescribeCopy(adder.program(), copy);
  const bool is_heading = outline.RowsAt(row.address).front().position.SameLine(row.position);
  const bool is_call = whole && whole->piece == Piece::kWhole;
  if (is_heading && !is_call) return;
  std::vector<Site>& sites = adder.placement().sites;
  const size_t index = sites.size();
  if (is_heading && (!outline.optimized() || row.position.line <= instance.declared.line ||
                     outline.marks_statements())) {
    PlaceEntry(adder, *whole, internal::SITE_ROLE_HIT);
  } else {
    // On a loop's first instruction, a parameter has its first value only the first time.
    const FunctionCode* code = adder.program().CodeAt(row.address);
    const bool once = is_call && (code == nullptr || !code->IsJumpTarget(row.address));
    adder.Add(
        {.address = row.address, .moment = once ? Moment::kEntry : Moment::kBody, .copy = copy});
  }
  if (index < sites.size()) sites[index].position = row.position;
}

bool UsesSource(Program& program, Dwarf_Die unit, std::string_view source) {
  Dwarf_Files* files = nullptr;
  Dwarf_Lines* lines = nullptr;
  size_t count = 0;
  size_t index = 0;
  // The table of a split unit is its skeleton's, which only its rows lead to.
  if (dwarf_getsrclines(&unit, &lines, &count) != 0 ||
      dwarf_line_file(dwarf_onesrcline(lines, 0), &files, &index) != 0) {
    return false;
  }
  for (index = 0; const char* file = dwarf_filesrc(files, index, nullptr, nullptr); ++index) {
    if (SourceMatches(source, program.paths().Complete(unit, file))) return true;
  }
  return false;
}

std::vector<Dwarf_Die> UnitsUsing(Program& program, std::string_view source) {
  std::vector<Dwarf_Die> units;
  // Reading every line table of a kernel takes many seconds, and its C files are units.
  if (program.kernel()) {
    units = program.index().UnitsNamed(
        [&](std::string_view name) { return SourceMatches(source, name); });
  }
  if (!units.empty()) return units;
  program.binary().host().Report("reading line tables");
  for (const Dwarf_Die unit : program.index().Units()) {
    if (UsesSource(program, unit, source)) units.push_back(unit);
  }
  return units;
}

void AddCallLines(Program& program, std::span<const Dwarf_Die> units,
                  std::map<std::string_view, FileLines>& files) {
  std::set<const Dwarf_CU*> unmarked;
  for (const Dwarf_Die& unit : units) {
    if (!StringOf(unit, DW_AT_producer).starts_with("GNU ")) unmarked.insert(unit.cu);
  }
  if (unmarked.empty()) return;
  for (const DebugFunction& function : program.index().known_functions()) {
    for (const DebugCopy& copy : function.copies) {
      if (!copy.inlined() || !unmarked.contains(copy.die.cu)) continue;
      const SourcePosition called = program.paths().CallOf(copy.die);
      const auto file = files.find(called.file);
      if (file == files.end() || called.line == 0) continue;
      file->second.statements[called.line].push_back(StartOf(copy.die).value_or(0));
    }
  }
}

}  // namespace

void PlaceLines(SiteAdder& adder, Dwarf_Die frame,
                const std::function<bool(const SourcePosition&)>& line_wanted,
                const std::function<bool(const Instance&)>& instance_wanted) {
  const Outline& outline = adder.program().OutlineOf(frame);
  std::map<std::tuple<const Instance*, std::string_view, uint32_t>, std::vector<LineRow>> lines;
  ForEachStatement(outline, line_wanted, [&](const Instance& owner, const LineRow& row) {
    if (instance_wanted(owner))
      lines[{&owner, row.position.file, row.position.line}].push_back(row);
  });
  const FunctionCode* code = adder.program().CodeAt(outline.function().start);
  for (auto& [key, rows] : lines) {
    const Instance& instance = *std::get<0>(key);
    std::stable_sort(rows.begin(), rows.end(),
                     [](const LineRow& a, const LineRow& b) { return a.address < b.address; });
    uint64_t previous = 0;
    for (const LineRow& row : LineStarts(outline, code, instance, std::move(rows)).Choose()) {
      if (std::exchange(previous, row.address) != row.address)
        AddLine(adder, outline, instance, row);
    }
  }
}

std::map<std::string_view, FileLines> LinesOfSource(Program& program, std::string_view source) {
  std::map<std::string_view, FileLines> files;
  const std::vector<Dwarf_Die> units = UnitsUsing(program, source);
  for (Dwarf_Die unit : units) {
    Dwarf_Lines* lines = nullptr;
    size_t count = 0;
    if (dwarf_getsrclines(&unit, &lines, &count) != 0) continue;
    std::map<const char*, FileLines*> known;
    for (size_t i = 0; i < count; ++i) {
      const auto row = ReadRow(unit, dwarf_onesrcline(lines, i), program.paths());
      if (!row) continue;
      const std::string_view path = row->position.file;
      const auto [file, added] = known.try_emplace(path.data(), nullptr);
      if (added && SourceMatches(source, path)) file->second = &files[path];
      if (file->second == nullptr || !program.index().FrameAt(row->address)) continue;
      file->second->last = std::max(file->second->last, row->position.line);
      if (row->statement) file->second->statements[row->position.line].push_back(row->address);
    }
  }
  AddCallLines(program, units, files);
  return files;
}

std::vector<Definition> DefinitionsOf(Program& program, const Function& function) {
  std::map<SourcePosition, Definition> found;
  std::vector<CodeCopy> copies = function.copies;
  std::ranges::stable_partition(copies, [](const CodeCopy& copy) { return !copy.inlined(); });
  for (const CodeCopy& copy : copies) {
    if (!copy.debug) continue;
    const Outline& outline = program.OutlineOf(copy.debug->frame);
    const Instance& instance = outline.InstanceOf(copy.debug->die);
    SourcePosition declared = instance.declared;
    // Go records the line of a function only with a copy that is not inlined.
    if (declared.line == 0) {
      declared = found.empty() ? outline.PositionAt(instance.start) : found.begin()->first;
    }
    declared.column = 0;
    Definition& definition = found[declared];
    definition.copies.push_back(*copy.debug);
    const auto in_file = [&](const SourcePosition& position) {
      return position.file == declared.file && position.line >= declared.line;
    };
    ForEachStatement(outline, in_file, [&](const Instance& owner, const LineRow& row) {
      if (&owner != &instance) return;
      definition.lines.statements[row.position.line].push_back(row.address);
      definition.lines.last = std::max(definition.lines.last, row.position.line);
    });
  }
  std::vector<Definition> definitions;
  for (auto& [declared, definition] : found) {
    if (definition.lines.statements.empty()) continue;
    definition.name = function.name;
    definition.declared = declared;
    definitions.push_back(std::move(definition));
  }
  return definitions;
}

std::vector<Dwarf_Die> FramesAt(Program& program, std::span<const uint64_t> addresses) {
  std::vector<Dwarf_Die> frames;
  std::set<const void*> seen;
  for (const uint64_t address : addresses) {
    const std::optional<Dwarf_Die> frame = program.index().FrameAt(address);
    if (frame && seen.insert(frame->addr).second) frames.push_back(*frame);
  }
  return frames;
}

}  // namespace tracerd::symbols
