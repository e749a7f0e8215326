// The x86-64 registers that a probe can read, by their DWARF numbers and their names.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tracerd::arch {

// Up to kIp, the values are the DWARF numbers.
enum class Register : uint8_t {
  kAx,
  kDx,
  kCx,
  kBx,
  kSi,
  kDi,
  kBp,
  kSp,
  kR8,
  kR9,
  kR10,
  kR11,
  kR12,
  kR13,
  kR14,
  kR15,
  kIp,
  kFlags,
  kCs,
  kSs,
  kOrigAx,
};

inline constexpr uint32_t kRegisterCount = static_cast<uint32_t>(Register::kOrigAx) + 1;

// A register or a part of one, such as `eax` or `ah`.
struct RegisterPart {
  Register whole = Register::kAx;
  uint8_t size = 8;
  uint8_t offset = 0;
};

std::optional<Register> RegisterFromDwarf(uint64_t number);

// Whether a DWARF number is that of an SSE, AVX, MMX, mask or x87 register.
bool IsVectorRegister(uint64_t number);

// Whether a function must leave the register as it found it, in the System V convention.
bool IsCalleeSaved(Register reg);

// As in the kernel's pt_regs: "di", "r8".
std::string_view KernelName(Register reg);
std::vector<std::string> KernelRegisterNames();

// As the assembler names them: "rdi", "edi", "di", "dil".
std::optional<RegisterPart> ParseAssemblerRegister(std::string_view name);

// The kernel's names first, so "di" is the whole register, and then the assembler's.
std::optional<RegisterPart> ParseRegister(std::string_view name);

}  // namespace tracerd::arch
