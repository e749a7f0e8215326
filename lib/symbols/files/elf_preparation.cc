#include "lib/symbols/files/elf_preparation.h"

#include <cstring>
#include <string>

#include "lib/base/bytes.h"

namespace tracerd::symbols {
namespace {

constexpr uint32_t kCompressedByZstd = 2;
constexpr uint64_t kPageBytes = 4096;
// Not zero, which DWARF uses for code that the linker discarded.
constexpr uint64_t kFirstAddress = 0x10000;

GElf_Shdr HeaderOf(Elf_Scn* section) {
  GElf_Shdr header{};
  gelf_getshdr(section, &header);
  return header;
}

void LayOut(Elf* elf) {
  uint64_t next = kFirstAddress;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header = HeaderOf(section);
    if ((header.sh_flags & SHF_ALLOC) == 0) continue;
    header.sh_addr = next;
    gelf_update_shdr(section, &header);
    next += (header.sh_size / kPageBytes + 1) * kPageBytes;
  }
}

void Apply(const GElf_Rela& relocation, uint64_t value, uint64_t base, Elf_Data& data) {
  size_t size = 4;
  switch (GELF_R_TYPE(relocation.r_info)) {
    case R_X86_64_64:
      size = 8;
      break;
    case R_X86_64_PC32:
    case R_X86_64_PLT32:
      value -= base + relocation.r_offset;
      break;
    case R_X86_64_32:
    case R_X86_64_32S:
      break;
    default:
      return;
  }
  if (data.d_size < size || relocation.r_offset > data.d_size - size) return;
  std::memcpy(static_cast<char*>(data.d_buf) + relocation.r_offset, &value, size);
}

void Relocate(Elf* elf, Elf_Scn* table) {
  const GElf_Shdr header = HeaderOf(table);
  Elf_Scn* target = elf_getscn(elf, header.sh_info);
  if ((HeaderOf(target).sh_flags & SHF_COMPRESSED) != 0) elf_compress(target, 0, 0);
  Elf_Data* data = elf_getdata(target, nullptr);
  Elf_Data* relocations = elf_getdata(table, nullptr);
  Elf_Data* symbols = elf_getdata(elf_getscn(elf, header.sh_link), nullptr);
  if (data == nullptr || data->d_buf == nullptr) return;
  const uint64_t base = HeaderOf(target).sh_addr;
  GElf_Rela relocation;
  for (int i = 0; gelf_getrela(relocations, i, &relocation) != nullptr; ++i) {
    GElf_Sym symbol;
    if (gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol) == nullptr) continue;
    const uint64_t section = HeaderOf(elf_getscn(elf, symbol.st_shndx)).sh_addr;
    Apply(relocation, section + symbol.st_value + relocation.r_addend, base, *data);
  }
}

}  // namespace

absl::StatusOr<Image> UnpackZstdSections(Image image, std::string_view name) {
  const std::string_view bytes = image.bytes();
  const auto file = Load<Elf64_Ehdr>(bytes.data());
  std::string grown;
  for (size_t i = 0; i < file.e_shnum; ++i) {
    const size_t position = file.e_shoff + i * sizeof(Elf64_Shdr);
    auto header = Load<Elf64_Shdr>(bytes.data() + position);
    if ((header.sh_flags & SHF_COMPRESSED) == 0 || header.sh_offset > bytes.size()) continue;
    ByteCursor cursor(bytes.substr(header.sh_offset, header.sh_size));
    if (cursor.Read<Elf64_Chdr>().ch_type != kCompressedByZstd) continue;
    ASSIGN_OR_RETURN(const std::string unpacked, Decompress(cursor.rest(), name));
    if (grown.empty()) grown = bytes;
    header.sh_flags &= ~uint64_t{SHF_COMPRESSED};
    header.sh_offset = grown.size();
    header.sh_size = unpacked.size();
    header.sh_addralign = 1;
    std::memcpy(&grown[position], &header, sizeof header);
    grown += unpacked;
  }
  if (grown.empty()) return image;
  return Image::Copy(grown, name);
}

void LayOutAndRelocate(Elf* elf) {
  LayOut(elf);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    if (HeaderOf(section).sh_type == SHT_RELA) Relocate(elf, section);
  }
}

}  // namespace tracerd::symbols
