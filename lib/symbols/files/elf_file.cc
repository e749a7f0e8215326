#include "lib/symbols/files/elf_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "lib/base/text.h"
#include "lib/symbols/files/elf_preparation.h"

namespace tracerd::symbols {
namespace {

constexpr Section kNoSection;

absl::Status Truncated(std::string_view name) {
  return FailedPrecondition(
      "TRUNCATED_FILE",
      Quoted(name) + " is truncated; wait until it is fully written, or install it again");
}

bool Fits(std::string_view bytes, uint64_t offset, uint64_t size) {
  return offset <= bytes.size() && size <= bytes.size() - offset;
}

absl::Status CheckHeader(std::string_view bytes, std::string_view name) {
  if (!bytes.starts_with(ELFMAG)) {
    const char* advice = bytes.starts_with("#!") ? "it is a script, so name its interpreter"
                         : bytes.empty()         ? "it is empty"
                                                 : "name a compiled program or library";
    return InvalidArgument("NOT_ELF",
                           fmt::format("{} is not an ELF file; {}", Quoted(name), advice));
  }
  if (bytes.size() > EI_CLASS && bytes[EI_CLASS] == ELFCLASS32) {
    return InvalidArgument(
        "UNSUPPORTED_FILE",
        Quoted(name) + " is a 32-bit ELF file; only 64-bit x86-64 programs can be probed");
  }
  if (bytes.size() < sizeof(Elf64_Ehdr)) return Truncated(name);
  const auto header = Load<Elf64_Ehdr>(bytes.data());
  if (header.e_machine != EM_X86_64 || bytes[EI_CLASS] != ELFCLASS64 ||
      bytes[EI_DATA] != ELFDATA2LSB) {
    return InvalidArgument(
        "UNSUPPORTED_FILE",
        Quoted(name) + " is for another architecture; only x86-64 programs can be probed");
  }
  if (!Fits(bytes, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)) ||
      !Fits(bytes, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr))) {
    return Truncated(name);
  }
  return absl::OkStatus();
}

template <typename Predicate>
const Section& FindSection(std::span<const Section> sections, Predicate wanted) {
  const auto found = std::ranges::find_if(sections, wanted);
  return found == sections.end() ? kNoSection : *found;
}

}  // namespace

absl::Status DamagedFile(std::string_view name, std::string_view detail) {
  return FailedPrecondition("BAD_FILE", fmt::format("{} is damaged: {}; build or install it again",
                                                    Quoted(name), detail));
}

std::string ToHex(std::string_view bytes) {
  std::string hex;
  for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  return hex;
}

std::vector<Note> ParseNotes(std::string_view bytes) {
  std::vector<Note> notes;
  for (ByteCursor cursor(bytes); !cursor.rest().empty();) {
    const auto header = cursor.Read<Elf64_Nhdr>();
    const std::string_view owner = cursor.Take(header.n_namesz);
    cursor.Take(-header.n_namesz % 4);
    const std::string_view content = cursor.Take(header.n_descsz);
    if (cursor.ok()) notes.push_back({UpToNul(owner), header.n_type, content});
    cursor.Take(-header.n_descsz % 4);
  }
  return notes;
}

std::string BuildIdIn(std::string_view notes) {
  for (const Note& note : ParseNotes(notes)) {
    if (note.owner == "GNU" && note.type == NT_GNU_BUILD_ID) return ToHex(note.content);
  }
  return "";
}

absl::StatusOr<std::unique_ptr<ElfFile>> ElfFile::Read(int fd, Image::Hold hold,
                                                       std::string_view name) {
  ASSIGN_OR_RETURN(Image image, Image::Read(fd, hold, name));
  return Parse(std::move(image), name);
}

absl::StatusOr<std::unique_ptr<ElfFile>> ElfFile::Parse(Image image, std::string_view name) {
  RETURN_IF_ERROR(CheckHeader(image.bytes(), name));
  ASSIGN_OR_RETURN(image, UnpackZstdSections(std::move(image), name));
  std::unique_ptr<ElfFile> file(new ElfFile(std::move(image)));
  RETURN_IF_ERROR(file->Load(name));
  return file;
}

absl::Status ElfFile::Load(std::string_view name) {
  elf_version(EV_CURRENT);
  elf_.reset(elf_memory(image_.data(), bytes().size()));
  GElf_Ehdr header;
  if (!elf_ || gelf_getehdr(handle(), &header) == nullptr) return DamagedFile(name, elf_errmsg(-1));
  type_ = header.e_type;
  if (type_ == ET_REL) LayOutAndRelocate(handle());

  GElf_Phdr segment;
  for (int i = 0; i < header.e_phnum && gelf_getphdr(handle(), i, &segment) != nullptr; ++i) {
    segments_.push_back(segment);
  }
  ReadSections();
  for (const Section& section : sections_) {
    const GElf_Shdr& stored = section.header;
    if (stored.sh_type == SHT_NOTE && build_id_.empty()) build_id_ = BuildIdIn(section.bytes);
    if ((stored.sh_flags & kCode) != 0 && stored.sh_type != SHT_NOBITS &&
        section.bytes.size() != stored.sh_size) {
      return Truncated(name);
    }
  }
  return absl::OkStatus();
}

void ElfFile::ReadSections() {
  const auto add = [this](std::string_view name, const GElf_Shdr& header) {
    const bool stored =
        header.sh_type != SHT_NOBITS && Fits(bytes(), header.sh_offset, header.sh_size);
    sections_.push_back(
        {name, header, stored ? bytes().substr(header.sh_offset, header.sh_size) : ""});
  };
  size_t names = 0;
  elf_getshdrstrndx(handle(), &names);
  sections_.emplace_back();
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(handle(), section)) != nullptr;) {
    GElf_Shdr header{};
    gelf_getshdr(section, &header);
    const char* name = elf_strptr(handle(), names, header.sh_name);
    add(name != nullptr ? name : "", header);
  }
  if (sections_.size() > 1) return;
  // A file stripped of its section headers still runs, and can be probed by address.
  for (const GElf_Phdr& segment : segments_) {
    if (segment.p_type != PT_LOAD && segment.p_type != PT_NOTE) continue;
    add("", {.sh_type = segment.p_type == PT_NOTE ? uint32_t{SHT_NOTE} : SHT_PROGBITS,
             .sh_flags = SHF_ALLOC | ((segment.p_flags & PF_X) != 0 ? kCode : 0),
             .sh_addr = segment.p_vaddr,
             .sh_offset = segment.p_offset,
             .sh_size = segment.p_filesz});
  }
}

const Section& ElfFile::SectionNamed(std::string_view name) const {
  return FindSection(sections_, [&](const Section& section) { return section.name == name; });
}

const Section& ElfFile::SectionOfType(uint32_t type) const {
  return FindSection(sections_,
                     [&](const Section& section) { return section.header.sh_type == type; });
}

const Section& ElfFile::SectionAtIndex(size_t index) const {
  return index < sections_.size() ? sections_[index] : kNoSection;
}

const Section& ElfFile::SectionHolding(uint64_t address) const {
  for (const Section& section : sections_) {
    const uint64_t flags = section.header.sh_flags;
    if ((flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC && section.Holds(address)) return section;
  }
  return kNoSection;
}

bool ElfFile::HasDwarf() const {
  return !SectionNamed(".debug_info").bytes.empty() || !SectionNamed(".zdebug_info").bytes.empty();
}

std::string_view ElfFile::BytesAt(uint64_t address) const {
  const Section& section = SectionHolding(address);
  return section.bytes.empty() ? "" : section.bytes.substr(address - section.header.sh_addr);
}

std::optional<uint64_t> ElfFile::OffsetOf(uint64_t address) const {
  for (const GElf_Phdr& segment : segments_) {
    if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
      return address - segment.p_vaddr + segment.p_offset;
    }
  }
  return std::nullopt;
}

bool ElfFile::IsMappedTwice(uint64_t address) const {
  constexpr uint64_t kPageBytes = 4096;
  const uint64_t page = OffsetOf(address).value_or(0) / kPageBytes;
  return std::ranges::any_of(segments_, [&](const GElf_Phdr& segment) {
    return segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0 && segment.p_filesz != 0 &&
           segment.p_vaddr + segment.p_memsz <= address && segment.p_offset / kPageBytes <= page &&
           page <= (segment.p_offset + segment.p_filesz - 1) / kPageBytes;
  });
}

std::optional<uint64_t> ElfFile::AddressOf(uint64_t offset) const {
  for (const GElf_Phdr& segment : segments_) {
    if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
      return offset - segment.p_offset + segment.p_vaddr;
    }
  }
  return std::nullopt;
}

}  // namespace tracerd::symbols
