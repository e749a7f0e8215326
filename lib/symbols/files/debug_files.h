// Finds the debug data of a file where distributions and build systems put it.

#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "lib/symbols/files/elf_file.h"
#include "lib/symbols/files/host.h"

namespace tracerd::symbols {

struct DebugFile {
  std::unique_ptr<ElfFile> elf;  // null if none is needed
  Location location;
};

// "/usr/lib/debug/.build-id/ab/cdef.debug".
std::string BuildIdPath(std::string_view build_id);

// The first of `paths` that is a debug file of that build, in the mount namespace `root` or else in
// the daemon's, and otherwise a download. The error says what was missing or was wrong.
absl::StatusOr<DebugFile> FindByBuildId(Host& host, uint32_t root, std::string_view build_id,
                                        std::span<const std::string> paths);

// The separate debug file of `file`, by its build id or its debug link.
absl::StatusOr<DebugFile> FindDebugFile(Host& host, const ElfFile& file, const Location& location);

// The file into which dwz moved what `file` shares with others.
absl::StatusOr<DebugFile> FindSharedDebugFile(Host& host, const ElfFile& file,
                                              const Location& location);

// The symbol table that MiniDebugInfo embeds, or null.
std::unique_ptr<ElfFile> ReadMiniDebugInfo(const ElfFile& file);

// The Debian package with the debug data of an installed file, or "" if no package owns that.
std::string DebugPackageOf(Host& host, const Location& location);

}  // namespace tracerd::symbols
