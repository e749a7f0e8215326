// One 64-bit x86 ELF file: its sections, its segments and the bytes at an address.

#pragma once

#include <gelf.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/bytes.h"
#include "lib/base/status.h"
#include "lib/symbols/files/image.h"

namespace tracerd::symbols {

struct Section {
  std::string_view name;
  GElf_Shdr header{};
  std::string_view bytes;  // as stored; empty if the file leaves them out

  bool Holds(uint64_t address) const { return address - header.sh_addr < header.sh_size; }

  // The section as an array.
  template <typename T>
  std::vector<T> Entries() const {
    std::vector<T> entries(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(entries.data()), entries.size() * sizeof(T));
    return entries;
  }

  // The string at an offset of a string table, or "" if that is out of bounds.
  std::string_view StringAt(uint64_t offset) const {
    return offset < bytes.size() ? UpToNul(bytes.substr(offset)) : "";
  }
};

struct Note {
  std::string_view owner;
  uint32_t type = 0;
  std::string_view content;
};

std::vector<Note> ParseNotes(std::string_view bytes);

// The build id among `notes`, in hexadecimal, or "".
std::string BuildIdIn(std::string_view notes);

std::string ToHex(std::string_view bytes);

class ElfFile {
 public:
  // The sections of a relocatable file, such as a module, are given addresses and relocated.
  // `name` is for errors.
  static absl::StatusOr<std::unique_ptr<ElfFile>> Parse(Image image, std::string_view name);
  static absl::StatusOr<std::unique_ptr<ElfFile>> Read(int fd, Image::Hold hold,
                                                       std::string_view name);

  Elf* handle() const { return elf_.get(); }
  std::string_view bytes() const { return image_.bytes(); }
  uint16_t type() const { return type_; }
  const std::string& build_id() const { return build_id_; }
  std::span<const Section> sections() const { return sections_; }
  std::span<const GElf_Phdr> segments() const { return segments_; }

  // Each gives an empty section if there is no such one.
  const Section& SectionNamed(std::string_view name) const;
  const Section& SectionOfType(uint32_t type) const;
  const Section& SectionAtIndex(size_t index) const;
  const Section& SectionHolding(uint64_t address) const;

  bool HasDwarf() const;
  bool IsCode(uint64_t address) const { return SectionHolding(address).header.sh_flags & kCode; }

  // From `address` to the end of its section.
  std::string_view BytesAt(uint64_t address) const;

  // Between link-time addresses and positions in the file, as the loader maps them.
  std::optional<uint64_t> OffsetOf(uint64_t address) const;
  std::optional<uint64_t> AddressOf(uint64_t offset) const;

  // Whether an earlier writable segment also maps the page of the file that holds `address`.
  bool IsMappedTwice(uint64_t address) const;

 private:
  static constexpr uint64_t kCode = SHF_EXECINSTR;

  explicit ElfFile(Image image) : image_(std::move(image)) {}
  absl::Status Load(std::string_view name);
  void ReadSections();

  Image image_;
  std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, elf_end};
  uint16_t type_ = ET_NONE;
  std::string build_id_;
  std::vector<Section> sections_;
  std::vector<GElf_Phdr> segments_;
};

// "'name' is damaged: `detail`", with the next step.
absl::Status DamagedFile(std::string_view name, std::string_view detail);

}  // namespace tracerd::symbols
