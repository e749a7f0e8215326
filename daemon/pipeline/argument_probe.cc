#include "daemon/pipeline/argument_probe.h"

#include <elf.h>
#include <fmt/format.h>

namespace tracerd::pipeline {
namespace {

constexpr const char* kLoader = "/lib64/ld-linux-x86-64.so.2";
constexpr size_t kBlocks = 4;
constexpr size_t kBlockBytes = 512;  // the kernel's longest array

template <typename T>
bool ReadAt(const UniqueFd& file, uint64_t offset, T& value) {
  return pread(file.get(), &value, sizeof value, static_cast<off_t>(offset)) == sizeof value;
}

// The loader is the system's own file, so reading its headers needs no worker.
absl::StatusOr<uint64_t> EntryOffset(const UniqueFd& file) {
  Elf64_Ehdr header{};
  Elf64_Phdr segment{};
  ReadAt(file, 0, header);
  for (size_t i = 0; i < header.e_phnum; ++i) {
    if (!ReadAt(file, header.e_phoff + i * sizeof segment, segment)) break;
    if (segment.p_type == PT_LOAD && header.e_entry - segment.p_vaddr < segment.p_filesz) {
      return header.e_entry - segment.p_vaddr + segment.p_offset;
    }
  }
  return FailedPrecondition("BAD_FILE", "the dynamic loader has no entry point");
}

}  // namespace

absl::StatusOr<std::unique_ptr<kernel::Definition>> DefineArgumentProbe(kernel::Group& group) {
  ASSIGN_OR_RETURN(const UniqueFd loader, OpenFile(kLoader, O_RDONLY));
  ASSIGN_OR_RETURN(const uint64_t offset, EntryOffset(loader));
  // The arguments lie one after another, from argv[0] on.
  std::string site = fmt::format("{}:{:#x} argc=+0(%sp):u64", PathOfFd(loader.get()), offset);
  for (size_t i = 0; i < kBlocks; ++i) {
    site += fmt::format(" text{}=+{}(+8(%sp)):x64[{}]", i, i * kBlockBytes, kBlockBytes / 8);
  }
  return group.Define(kernel::ProbeKind::kEntry, std::span(&site, 1));
}

std::optional<Cmdline> DecodeArguments(const tracefs::Format& format, std::string_view raw) {
  const tracefs::FormatField* argc = format.Find("argc");
  if (argc == nullptr) return std::nullopt;
  ByteCursor cursor(raw);
  cursor.Take(argc->offset);
  const auto count = cursor.Read<uint64_t>();
  const std::string_view text = cursor.Take(kBlocks * kBlockBytes);
  if (!cursor.ok()) return std::nullopt;

  size_t end = 0;
  for (uint64_t i = 0; i < count; ++i) {
    end = text.find('\0', end);
    if (end == std::string_view::npos) return Cmdline{std::string(text) + '\0', true};
    ++end;
  }
  return Cmdline{std::string(text.substr(0, end))};
}

}  // namespace tracerd::pipeline
