#include "lib/symbols/stacks/code_file.h"

#include <elf.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "lib/base/bytes.h"

namespace tracerd::symbols {
namespace {

using namespace std::string_view_literals;

// A larger file is mapped, and kills the worker if it is cut short. The daemon then starts another.
constexpr int64_t kMaxCopiedBytes = 1 << 20;

// The loader's first instructions have no unwind table.
constexpr uint64_t kEntryCodeBytes = 128;

constexpr std::string_view kEndBranch = "\xf3\x0f\x1e\xfa";
constexpr std::string_view kSetFramePointer = "\x55\x48\x89\xe5";  // push %rbp; mov %rsp,%rbp
constexpr char kReturn = '\xc3';
constexpr std::string_view kJumpThroughPointer = "\xff\x25";

// Go's tables give these a caller, though each is the start of its stack.
constexpr std::array kGoOutermost = {"runtime.goexit"sv, "runtime.mstart"sv, "runtime.rt0_go"sv};

}  // namespace

std::unique_ptr<CodeFile> CodeFile::Read(Host& host, const OpenedFile& file) {
  struct stat status {};
  if (fstat(file.fd.get(), &status) != 0) return nullptr;
  const auto hold = status.st_size <= kMaxCopiedBytes ? Image::Hold::kCopy : Image::Hold::kMap;
  auto elf = ElfFile::Read(file.fd.get(), hold, file.location.path);
  return elf.ok() ? std::make_unique<CodeFile>(host, file.location, *std::move(elf)) : nullptr;
}

// Every 64-bit process has the same.
std::unique_ptr<CodeFile> CodeFile::OwnVdso(Host& host) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives its address as a number
  const auto* start = reinterpret_cast<const char*>(getauxval(AT_SYSINFO_EHDR));
  if (start == nullptr) return nullptr;
  const auto header = Load<Elf64_Ehdr>(start);
  auto image =
      Image::Copy({start, header.e_shoff + size_t{header.e_shnum} * header.e_shentsize}, "[vdso]");
  if (!image.ok()) return nullptr;
  auto elf = ElfFile::Parse(*std::move(image), "[vdso]");
  return elf.ok() ? std::make_unique<CodeFile>(host, Location{0, "/"}, *std::move(elf)) : nullptr;
}

// Debug files are looked for at once, since a location's root lasts only for one question.
CodeFile::CodeFile(Host& host, Location location, std::unique_ptr<ElfFile> elf)
    : binary_(host, std::move(location), std::move(elf)), source_(binary_) {}

const Spot& CodeFile::At(uint64_t offset, uint32_t probed_line) {
  const auto [entry, is_new] = spots_.try_emplace({offset, probed_line});
  Spot& spot = entry->second;
  if (!is_new) return spot;
  const std::optional<uint64_t> address = binary_.elf()->AddressOf(offset);
  if (!address) return spot = {.frames = {SourceFrame()}};
  spot = {RuleAt(*address), source_.FramesAt(*address, probed_line)};
  // No call leads to a signal's trampoline, so the byte before it is looked up in its place.
  const bool is_trampoline = spot.rule && spot.rule->is_signal_frame();
  std::string name = NameAt(*address + (is_trampoline ? 1 : 0));
  if (name.empty() && is_trampoline) name = "[signal]";
  if (!name.empty()) spot.frames.back().function = std::move(name);
  if (go() && std::ranges::count(kGoOutermost, spot.frames.back().function) != 0) {
    spot.rule = FrameRule::Outermost();
  }
  return spot;
}

std::optional<FrameRule> CodeFile::RuleAt(uint64_t address) {
  std::optional<FrameRule> rule = FrameRule::FromTable(binary_.eh_frame(), address);
  if (!rule) rule = FrameRule::FromTable(binary_.debug_frame(), address);
  return rule ? rule : GuessRuleAt(address);
}

// A frame pointer is followed only where the function is seen to set one. Any other would skip a
// caller, and nobody could tell.
std::optional<FrameRule> CodeFile::GuessRuleAt(uint64_t address) {
  const ElfFile& elf = *binary_.elf();
  const Symbol* symbol = binary_.symbols().Holding(address);
  const uint64_t entry = Load<Elf64_Ehdr>(elf.bytes().data()).e_entry;
  if (entry != 0 && address - entry < kEntryCodeBytes &&
      (symbol == nullptr || symbol->address == entry)) {
    return FrameRule::Outermost();
  }
  if (symbol == nullptr) {  // such as _init in a stripped file
    const bool at_start = address == elf.SectionHolding(address).header.sh_addr;
    return at_start ? std::optional(FrameRule::ByStackPointer(0)) : std::nullopt;
  }
  uint64_t start = symbol->address;
  if (elf.BytesAt(start).starts_with(kEndBranch)) start += kEndBranch.size();
  if (address <= start) return FrameRule::ByStackPointer(0);
  // V8's built-in functions keep frames as the code that it compiles does.
  if (go() || symbol->name.starts_with("Builtins_")) return FrameRule::ByFramePointer();
  if (!elf.BytesAt(start).starts_with(kSetFramePointer)) return std::nullopt;
  if (address < start + kSetFramePointer.size()) return FrameRule::ByStackPointer(sizeof(uint64_t));
  return elf.BytesAt(address).starts_with(kReturn) ? FrameRule::ByStackPointer(0)
                                                   : FrameRule::ByFramePointer();
}

std::string CodeFile::NameAt(uint64_t address) {
  if (const Symbol* symbol = binary_.symbols().Holding(address)) {
    return FrameNameOf(symbol->name, go());
  }
  const Section& section = binary_.elf()->SectionHolding(address);
  if (!section.name.starts_with(".plt")) return "";
  const uint64_t size = section.header.sh_entsize == 8 ? 8 : 16;
  const uint64_t stub = address - (address - section.header.sh_addr) % size;
  const std::string_view code = binary_.elf()->BytesAt(stub).substr(0, size);
  const size_t jump = code.find(kJumpThroughPointer);
  const size_t end = jump + kJumpThroughPointer.size() + sizeof(int32_t);
  if (jump == std::string_view::npos || end > code.size()) return "[plt]";
  const auto& pointers = binary_.loaded_pointers();
  const auto slot = pointers.find(stub + end + Load<int32_t>(code.data() + end - sizeof(int32_t)));
  if (slot == pointers.end() || slot->second.symbol.empty()) return "[plt]";
  return FrameNameOf(slot->second.symbol, false) + "@plt";
}

}  // namespace tracerd::symbols
