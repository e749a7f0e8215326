// Changes to a private copy of an ELF file that libdw needs before it can read it.

#pragma once

#include <gelf.h>

#include <string_view>

#include "lib/base/status.h"
#include "lib/symbols/files/image.h"

namespace tracerd::symbols {

// libelf unpacks zlib sections only. This appends the others, unpacked, and points their headers
// there. The image's ELF header has been checked.
absl::StatusOr<Image> UnpackZstdSections(Image image, std::string_view name);

// Gives the sections of a relocatable file distinct addresses, and applies its relocations. A
// module and its separate debug file have the same sections, and so get the same addresses.
void LayOutAndRelocate(Elf* elf);

}  // namespace tracerd::symbols
