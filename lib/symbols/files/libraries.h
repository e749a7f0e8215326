// Finds libraries as the dynamic loader would, without running anything.

#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lib/symbols/files/elf_file.h"
#include "lib/symbols/files/host.h"

namespace tracerd::symbols {

// Whether `path` is what a short name such as "libc", "c" or "libssl.so.3" stands for.
bool HasShortName(std::string_view path, std::string_view name);

// The x86-64 libraries in the loader's cache, most preferred first.
std::vector<std::string> InstalledLibraries(Host& host, uint32_t root);

// The paths of the libraries that a program loads at its start, and of those that they load.
// `library_path` stands for LD_LIBRARY_PATH.
std::vector<std::string> LibrariesOf(Host& host, const Location& program,
                                     std::span<const std::string> library_path);

}  // namespace tracerd::symbols
