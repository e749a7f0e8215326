#include "lib/symbols/places/program.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.h"
#include "lib/symbols/source/entries.h"
#include "lib/symbols/source/names.h"

namespace tracerd::symbols {

FunctionIndex& Program::index() {
  return index_ ? *index_ : index_.emplace(*binary_, kernel() && module().empty());
}

const KernelRules& Program::kernel_rules() {
  return kernel_rules_ ? *kernel_rules_ : kernel_rules_.emplace(*binary_);
}

const btf* Program::kernel_types() {
  return (kernel_types_ ? *kernel_types_ : kernel_types_.emplace(module())).get();
}

const Outline& Program::OutlineOf(Dwarf_Die frame) {
  return outlines_.try_emplace(frame.addr, frame, paths_).first->second;
}

// The first range holds the entry.
std::optional<std::vector<AddressRange>> Program::RangesFromSymbols(uint64_t address) {
  const Symbol* symbol = symbols().Holding(address);
  if (symbol == nullptr || symbol->size == 0) {
    if (const auto range = UnwindRangeHolding(*binary_->elf(), address)) return {{*range}};
    // Assembly may give a function no size, in which case it lasts until the next one.
    const auto all = symbols().code();
    const auto next = std::ranges::upper_bound(all, address, {}, &Symbol::address);
    if (next == all.begin() || std::prev(next)->size != 0) return std::nullopt;
    const uint64_t begin = std::prev(next)->address;
    const uint64_t end = begin + binary_->elf()->BytesAt(begin).size();
    return {{{begin, next == all.end() ? end : std::min(end, next->address)}}};
  }
  if (!cold_parts_) {
    cold_parts_.emplace();
    for (const Symbol& each : symbols().code()) {
      if (SplitSymbol(each.name, go()).piece == Piece::kCold) cold_parts_->push_back(&each);
    }
  }
  std::vector<AddressRange> ranges = {{symbol->address, symbol->address + symbol->size}};
  for (const Symbol* cold : *cold_parts_) {
    if (cold->name.starts_with(symbol->name) &&
        cold->name.substr(symbol->name.size()).starts_with(".cold") &&
        (symbol->global || cold->source == symbol->source)) {
      ranges.push_back({cold->address, cold->address + cold->size});
    }
  }
  return ranges;
}

const FunctionCode* Program::CodeAt(uint64_t address) {
  const ElfFile* elf = binary_->elf();
  if (elf == nullptr || !elf->IsCode(address) || elf->BytesAt(address).empty()) return nullptr;
  const std::optional<Dwarf_Die> frame = index().FrameAt(address);
  auto ranges = frame ? RangesOf(*frame) : RangesFromSymbols(address);
  if (!ranges || ranges->empty()) return nullptr;
  const uint64_t entry = frame ? StartOf(*frame).value_or(0) : ranges->front().begin;
  const FunctionCode& code =
      code_.try_emplace(entry, *elf, entry, *std::move(ranges)).first->second;
  return code.Holds(address) ? &code : nullptr;
}

std::optional<Dwarf_Op> Program::FrameRuleAt(uint64_t address) {
  for (Dwarf_CFI* table : {binary_->eh_frame(), binary_->debug_frame()}) {
    Dwarf_Frame* found = nullptr;
    if (table == nullptr || dwarf_cfi_addrframe(table, address, &found) != 0) continue;
    const std::unique_ptr<Dwarf_Frame, decltype(&free)> frame(found, free);
    Dwarf_Op* rule = nullptr;
    size_t length = 0;
    if (dwarf_frame_cfa(frame.get(), &rule, &length) != 0 || length == 0) continue;
    return length == 1 && rule->atom == DW_OP_bregx ? *rule : Dwarf_Op{};
  }
  return std::nullopt;
}

std::optional<bool> Program::IsFrameless(uint64_t address) {
  const std::optional<Dwarf_Op> rule = FrameRuleAt(address);
  if (!rule) return std::nullopt;
  return arch::RegisterFromDwarf(rule->number) == arch::Register::kSp &&
         rule->number2 == sizeof(uint64_t);
}

bool Program::HasFramePointer(uint64_t address) {
  const std::optional<Dwarf_Op> rule = FrameRuleAt(address);
  return rule && arch::RegisterFromDwarf(rule->number) == arch::Register::kBp;
}

std::string Program::LocationOf(uint64_t address) {
  const Symbol* symbol = symbols().Holding(address);
  if (symbol == nullptr) return fmt::format("{:#x}", address);
  const std::string name = Printable(ReadableSymbol(symbol->name, go()));
  return address == symbol->address ? name
                                    : fmt::format("{}+{:#x}", name, address - symbol->address);
}

std::string Program::DebugAdvice() {
  const absl::Status& status = binary_->debug_status();
  if (status.ok()) return index().problem();
  const std::string cause = MessageOf(status);
  if (ReasonOf(status) != "NO_DEBUG_DATA" || binary_->elf() == nullptr) return cause;
  if (kernel()) return cause + "; install the kernel's debug package, or name the file";
  const std::string package = DebugPackageOf(binary_->host(), binary_->location());
  if (package.empty()) return cause + "; build it with -g, or put its debug file in place";
  return fmt::format("{}; install the package {}, or set DEBUGINFOD_URLS for tracerd", cause,
                     Printable(package));
}

void Program::Trim() {
  outlines_.clear();
  code_.clear();
}

absl::Status NoDebugData(Program& program, std::string_view what) {
  const std::string advice = program.DebugAdvice();
  return FailedPrecondition("NO_DEBUG_DATA",
                            fmt::format("{} has no debug data for {}\n  {}", program.title(), what,
                                        advice.empty() ? "build that part with -g" : advice));
}

}  // namespace tracerd::symbols
