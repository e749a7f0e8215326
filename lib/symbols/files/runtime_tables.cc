#include "lib/symbols/files/runtime_tables.h"

#include <algorithm>

namespace tracerd::symbols {
namespace {

// Zero if it is out of bounds.
template <typename T>
T ReadAt(std::string_view bytes, uint64_t offset) {
  ByteCursor cursor(bytes);
  cursor.Take(offset);
  return cursor.Read<T>();
}

const Section& GoTable(const ElfFile& file) {
  const Section& plain = file.SectionNamed(".gopclntab");
  return plain.bytes.empty() ? file.SectionNamed(".data.rel.ro.gopclntab") : plain;
}

}  // namespace

std::optional<AddressRange> UnwindRangeHolding(const ElfFile& file, uint64_t address) {
  // Version 1, with the encodings that every x86-64 linker uses.
  constexpr std::string_view kUsualForm = "\x01\x1b\x03\x3b";
  constexpr size_t kHeaderBytes = 12;
  constexpr size_t kOffsetOfLength = 12;
  const Section& index = file.SectionNamed(".eh_frame_hdr");
  if (!index.bytes.starts_with(kUsualForm) || index.bytes.size() < kHeaderBytes)
    return std::nullopt;
  const auto pointer = [&](size_t row, size_t column) {
    return index.header.sh_addr + ReadAt<int32_t>(index.bytes, kHeaderBytes + row * 8 + column * 4);
  };
  size_t after = 0;
  for (size_t end = (index.bytes.size() - kHeaderBytes) / 8; after < end;) {
    const size_t middle = after + (end - after) / 2;
    if (pointer(middle, 0) <= address) {
      after = middle + 1;
    } else {
      end = middle;
    }
  }
  if (after == 0) return std::nullopt;
  const uint64_t begin = pointer(after - 1, 0);
  const AddressRange range{
      begin, begin + ReadAt<uint32_t>(file.BytesAt(pointer(after - 1, 1)), kOffsetOfLength)};
  return range.Holds(address) ? std::optional(range) : std::nullopt;
}

bool IsGoProgram(const ElfFile& file) {
  return !GoTable(file).name.empty() || !file.SectionNamed(".go.buildinfo").name.empty() ||
         !file.SectionNamed(".note.go.buildid").name.empty();
}

std::vector<Symbol> ReadGoFunctions(const ElfFile& file) {
  struct Header {
    uint32_t magic, details;
    uint64_t functions, files, text, names, units, file_table, pc_table, function_table;
  };
  struct Row {
    uint32_t start, record;
  };
  const std::string_view table = GoTable(file).bytes;
  const auto header = ReadAt<Header>(table, 0);
  std::vector<Symbol> symbols;
  if ((header.magic | 1) != 0xfffffff1 || header.functions > table.size() / sizeof(Row)) return {};
  const uint64_t text = header.text != 0 ? header.text : file.SectionNamed(".text").header.sh_addr;
  for (uint64_t i = 0; i < header.functions; ++i) {
    const auto row = ReadAt<Row>(table, header.function_table + i * sizeof(Row));
    const auto next = ReadAt<Row>(table, header.function_table + (i + 1) * sizeof(Row));
    const auto name = ReadAt<uint32_t>(table, header.function_table + row.record + 4);
    if (next.start <= row.start) continue;
    symbols.push_back({.name = GoTable(file).StringAt(header.names + name),
                       .address = text + row.start,
                       .size = next.start - row.start});
  }
  return symbols;
}

std::map<uint64_t, LoadedPointer> ReadLoadedPointers(const ElfFile& file) {
  const Section& symbols = file.SectionOfType(SHT_DYNSYM);
  const Section& strings = file.SectionAtIndex(symbols.header.sh_link);
  std::map<uint64_t, LoadedPointer> pointers;
  for (const Section& section : file.sections()) {
    if (section.header.sh_type != SHT_RELA || (section.header.sh_flags & SHF_ALLOC) == 0) continue;
    for (const Elf64_Rela& relocation : section.Entries<Elf64_Rela>()) {
      const uint32_t type = ELF64_R_TYPE(relocation.r_info);
      const auto symbol =
          ReadAt<Elf64_Sym>(symbols.bytes, ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym));
      if (type == R_X86_64_RELATIVE) {
        pointers[relocation.r_offset].address = relocation.r_addend;
      } else if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64) {
        const bool here =
            symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC;
        pointers[relocation.r_offset] = {strings.StringAt(symbol.st_name),
                                         here ? symbol.st_value : 0};
      }
    }
  }
  return pointers;
}

std::vector<std::string_view> DynamicStrings(const ElfFile& file, int64_t tag) {
  const Section& dynamic = file.SectionOfType(SHT_DYNAMIC);
  const Section& strings = file.SectionAtIndex(dynamic.header.sh_link);
  std::vector<std::string_view> found;
  for (const Elf64_Dyn& entry : dynamic.Entries<Elf64_Dyn>()) {
    if (entry.d_tag == tag) found.push_back(strings.StringAt(entry.d_un.d_val));
  }
  return found;
}

std::vector<Marker> ReadMarkers(const ElfFile& file) {
  constexpr uint32_t kMarkerNote = 3;
  const uint64_t base_now = file.SectionNamed(".stapsdt.base").header.sh_addr;
  std::vector<Marker> markers;
  for (const Note& note : ParseNotes(file.SectionNamed(".note.stapsdt").bytes)) {
    if (note.owner != "stapsdt" || note.type != kMarkerNote) continue;
    ByteCursor cursor(note.content);
    Marker marker{.address = cursor.Read<uint64_t>()};
    // A tool that moved the file's sections after linking did not update the notes.
    const auto base_then = cursor.Read<uint64_t>();
    const uint64_t moved = base_now != 0 && base_then != 0 ? base_now - base_then : 0;
    marker.address += moved;
    marker.semaphore = cursor.Read<uint64_t>();
    if (marker.semaphore != 0) marker.semaphore += moved;
    marker.provider = cursor.TakeCString();
    marker.name = cursor.TakeCString();
    marker.operands = cursor.TakeCString();
    if (cursor.ok() && file.IsCode(marker.address)) markers.push_back(marker);
  }
  return markers;
}

}  // namespace tracerd::symbols
