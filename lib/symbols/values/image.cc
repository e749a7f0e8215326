#include "lib/symbols/values/image.h"

#include <gelf.h>

#include "lib/base/bytes.h"

namespace tracerd::symbols::values {
namespace {

template <typename Visit>
void ForEachSection(Elf* elf, uint32_t type, const Visit& visit) {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != type ||
        (header.sh_flags & SHF_ALLOC) == 0)
      continue;
    Elf_Data* data = elf_getdata(section, nullptr);
    if (data != nullptr && data->d_buf != nullptr) visit(header, data);
  }
}

}  // namespace

Image::Image(Elf* elf) : elf_(elf) {
  ForEachSection(elf, SHT_PROGBITS, [&](const GElf_Shdr& header, const Elf_Data* data) {
    if ((header.sh_flags & SHF_EXECINSTR) == 0) return;
    code_.push_back({header.sh_addr, {static_cast<const char*>(data->d_buf), data->d_size}});
  });
}

std::string_view Image::CodeAt(uint64_t address) const {
  for (const Code& code : code_) {
    if (address - code.address < code.bytes.size())
      return code.bytes.substr(address - code.address);
  }
  return {};
}

std::vector<uint64_t> Image::After(char opcode, uint64_t entry) const {
  constexpr size_t kBytes = 5;
  std::vector<uint64_t> addresses;
  for (const auto& [start, bytes] : code_) {
    for (size_t at = bytes.find(opcode);
         at != std::string_view::npos && at + kBytes <= bytes.size();
         at = bytes.find(opcode, at + 1)) {
      const uint64_t next = start + at + kBytes;
      if (next + Load<int32_t>(&bytes[at + 1]) == entry) addresses.push_back(next);
    }
  }
  return addresses;
}

std::optional<uint64_t> Image::SlotOf(std::optional<uint64_t> address,
                                      std::string_view name) const {
  std::optional<uint64_t> slot;
  ForEachSection(elf_, SHT_RELA, [&](const GElf_Shdr& header, Elf_Data* relocations) {
    Elf_Scn* table = elf_getscn(elf_, header.sh_link);
    GElf_Shdr table_header;
    if (gelf_getshdr(table, &table_header) == nullptr) return;
    Elf_Data* symbols = elf_getdata(table, nullptr);
    GElf_Rela relocation;
    for (int i = 0; !slot && gelf_getrela(relocations, i, &relocation) != nullptr; ++i) {
      GElf_Sym symbol;
      if (GELF_R_TYPE(relocation.r_info) != R_X86_64_GLOB_DAT ||
          gelf_getsym(symbols, static_cast<int>(GELF_R_SYM(relocation.r_info)), &symbol) ==
              nullptr) {
        continue;
      }
      const char* own = elf_strptr(elf_, table_header.sh_link, symbol.st_name);
      if (address ? symbol.st_shndx != SHN_UNDEF && symbol.st_value == *address
                  : own != nullptr && own == name) {
        slot = relocation.r_offset;
      }
    }
  });
  return slot;
}

}  // namespace tracerd::symbols::values
