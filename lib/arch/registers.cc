#include "lib/arch/registers.h"

#include <array>

namespace tracerd::arch {
namespace {

struct Names {
  std::string_view kernel;
  std::array<std::string_view, 4> by_width;  // 8, 4, 2 and 1 bytes
  std::string_view second_byte;
};

constexpr std::array<Names, kRegisterCount> kNames = {{
    {"ax", {"rax", "eax", "ax", "al"}, "ah"},
    {"dx", {"rdx", "edx", "dx", "dl"}, "dh"},
    {"cx", {"rcx", "ecx", "cx", "cl"}, "ch"},
    {"bx", {"rbx", "ebx", "bx", "bl"}, "bh"},
    {"si", {"rsi", "esi", "si", "sil"}},
    {"di", {"rdi", "edi", "di", "dil"}},
    {"bp", {"rbp", "ebp", "bp", "bpl"}},
    {"sp", {"rsp", "esp", "sp", "spl"}},
    {"r8", {"r8", "r8d", "r8w", "r8b"}},
    {"r9", {"r9", "r9d", "r9w", "r9b"}},
    {"r10", {"r10", "r10d", "r10w", "r10b"}},
    {"r11", {"r11", "r11d", "r11w", "r11b"}},
    {"r12", {"r12", "r12d", "r12w", "r12b"}},
    {"r13", {"r13", "r13d", "r13w", "r13b"}},
    {"r14", {"r14", "r14d", "r14w", "r14b"}},
    {"r15", {"r15", "r15d", "r15w", "r15b"}},
    {"ip", {"rip"}},
    {"flags", {"rflags", "eflags"}},
    {"cs"},
    {"ss"},
    {"orig_ax"},
}};

}  // namespace

std::optional<Register> RegisterFromDwarf(uint64_t number) {
  constexpr uint64_t kDwarfFlags = 49;
  if (number <= static_cast<uint64_t>(Register::kIp)) return static_cast<Register>(number);
  if (number == kDwarfFlags) return Register::kFlags;
  return std::nullopt;
}

bool IsVectorRegister(uint64_t number) {
  return (number >= 17 && number <= 48) || (number >= 67 && number <= 82) ||
         (number >= 118 && number <= 125);
}

bool IsCalleeSaved(Register reg) {
  return reg == Register::kBx || reg == Register::kBp ||
         (reg >= Register::kR12 && reg <= Register::kR15);
}

std::string_view KernelName(Register reg) { return kNames[static_cast<size_t>(reg)].kernel; }

std::vector<std::string> KernelRegisterNames() {
  std::vector<std::string> names;
  names.reserve(kNames.size());
  for (const Names& entry : kNames) names.emplace_back(entry.kernel);
  return names;
}

std::optional<RegisterPart> ParseAssemblerRegister(std::string_view name) {
  if (name.empty()) return std::nullopt;
  for (size_t i = 0; i < kNames.size(); ++i) {
    const auto reg = static_cast<Register>(i);
    for (size_t width = 0; width < kNames[i].by_width.size(); ++width) {
      if (name == kNames[i].by_width[width]) {
        return RegisterPart{reg, static_cast<uint8_t>(8 >> width)};
      }
    }
    if (name == kNames[i].second_byte) return RegisterPart{reg, 1, 1};
  }
  return std::nullopt;
}

std::optional<RegisterPart> ParseRegister(std::string_view name) {
  for (size_t i = 0; i < kNames.size(); ++i) {
    if (name == kNames[i].kernel) return RegisterPart{static_cast<Register>(i)};
  }
  return ParseAssemblerRegister(name);
}

}  // namespace tracerd::arch
