#include "lib/symbols/places/kernel_rules.h"

#include <algorithm>

namespace tracerd::symbols {
namespace {

constexpr std::string_view kFreed = "it is start-up code, which the kernel has freed";
constexpr std::string_view kBlacklisted = "the kernel forbids probes in this code";

// The kernel marks a table by symbols. In a module it is a section.
struct Table {
  std::string_view first, last, section;
};

constexpr Table kInit{"__init_begin", "__init_end", ".init.text"};
constexpr Table kForbiddenText[] = {{"__kprobes_text_start", "__kprobes_text_end", ".kprobes.text"},
                                    {"__noinstr_text_start", "__noinstr_text_end", ".noinstr.text"},
                                    {"__entry_text_start", "__entry_text_end", ""}};
constexpr Table kBlacklist{"__start_kprobe_blacklist", "__stop_kprobe_blacklist",
                           "_kprobe_blacklist"};
constexpr Table kJumpLabels{"__start___jump_table", "__stop___jump_table", "__jump_table"};
constexpr Table kStaticCalls{"__start_static_call_sites", "__stop_static_call_sites",
                             ".static_call_sites"};
constexpr size_t kJumpLabelBytes = 16;
constexpr size_t kStaticCallBytes = 8;

// The symbols that the linker script and the hook define, picked out in one pass.
using Marks = std::vector<const Symbol*>;

Marks MarksOf(const SymbolTable& symbols) {
  Marks marks;
  for (const std::span<const Symbol> list : {symbols.data(), symbols.code()}) {
    for (const Symbol& symbol : list) {
      if (symbol.global && symbol.name.starts_with('_')) marks.push_back(&symbol);
    }
  }
  return marks;
}

uint64_t AddressOf(const Marks& marks, std::string_view name) {
  const auto found = std::ranges::find(marks, name, &Symbol::name);
  return found != marks.end() ? (*found)->address : 0;
}

AddressRange RangeOf(Binary& binary, const Marks& marks, const Table& table) {
  const ElfFile* elf = binary.elf();
  if (elf == nullptr || elf->type() != ET_REL) {
    const uint64_t begin = AddressOf(marks, table.first);
    return {begin, begin == 0 ? 0 : AddressOf(marks, table.last)};
  }
  if (table.section.empty()) return {};
  const GElf_Shdr& header = elf->SectionNamed(table.section).header;
  return {header.sh_addr, header.sh_addr + header.sh_size};
}

// The addresses with which a table's entries begin: absolute, or else 32 bits from the entry.
template <typename Pointer>
void ReadAddresses(Binary& binary, const Marks& marks, const Table& table, size_t stride,
                   std::set<uint64_t>& out) {
  if (binary.elf() == nullptr) return;
  const AddressRange range = RangeOf(binary, marks, table);
  const std::string_view bytes =
      binary.elf()->BytesAt(range.begin).substr(0, range.end - range.begin);
  for (size_t at = 0; at + stride <= bytes.size(); at += stride) {
    const uint64_t base = sizeof(Pointer) == sizeof(uint64_t) ? 0 : range.begin + at;
    out.insert(base + Load<Pointer>(&bytes[at]));
  }
}

}  // namespace

KernelRules::KernelRules(Binary& binary) {
  const Marks marks = MarksOf(binary.symbols());
  text_ = AddressOf(marks, "_text");
  ftrace_hook_ = AddressOf(marks, "__fentry__");
  forbidden_.push_back({RangeOf(binary, marks, kInit), kFreed});
  for (const Table& table : kForbiddenText) {
    forbidden_.push_back({RangeOf(binary, marks, table), kBlacklisted});
  }
  ReadAddresses<uint64_t>(binary, marks, kBlacklist, sizeof(uint64_t), blacklisted_);
  ReadAddresses<int32_t>(binary, marks, kJumpLabels, kJumpLabelBytes, patched_);
  ReadAddresses<int32_t>(binary, marks, kStaticCalls, kStaticCallBytes, patched_);
}

std::optional<std::string_view> KernelRules::Refusal(uint64_t address,
                                                     const FunctionCode* code) const {
  for (const Forbidden& forbidden : forbidden_) {
    if (forbidden.range.Holds(address)) return forbidden.reason;
  }
  if (patched_.contains(address)) return "the kernel patches this instruction while it runs";
  if (code == nullptr) return std::nullopt;
  if (blacklisted_.contains(code->entry())) return kBlacklisted;
  const arch::Instruction* instruction = code->At(address);
  if (instruction != nullptr && instruction->flow == arch::Flow::kTrap) {
    return "the instruction is the trap of a BUG() or WARN()";
  }
  return std::nullopt;
}

bool KernelRules::IsForbidden(uint64_t address) const {
  return blacklisted_.contains(address) ||
         std::ranges::any_of(forbidden_,
                             [&](const Forbidden& each) { return each.range.Holds(address); });
}

bool KernelRules::IsUntraceable(const FunctionCode& code) const {
  const arch::Instruction* first = code.At(code.entry());
  // A build may have turned the hook's call into a nop, and may put an endbr64 before it.
  return ftrace_hook_ != 0 && first != nullptr && !first->does_nothing &&
         first->target != ftrace_hook_;
}

}  // namespace tracerd::symbols
