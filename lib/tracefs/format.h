// An event's `format` file: where each field lies in a raw record.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/status.h"

namespace tracerd::tracefs {

enum class Storage {
  kScalar,
  kArray,    // in place
  kDataLoc,  // a 32-bit locator: length in the high half, offset in the record in the low half
  kRelLoc,   // the same, with the offset counted from the locator's end
};

struct FormatField {
  std::string name;
  std::string type;  // of the value or of one element, such as "unsigned long" or "char *"
  Storage storage = Storage::kScalar;
  uint32_t offset = 0;
  uint32_t size = 0;      // in the fixed part of the record; 0 for an array that runs to its end
  uint32_t elements = 0;  // of an array in place, or 0 where the file gives no number
  bool is_signed = false;
};

struct Format {
  uint32_t id = 0;
  std::vector<FormatField> fields;  // without the common_ ones
  std::string text;                 // the whole file

  const FormatField* Find(std::string_view name) const;
};

absl::StatusOr<Format> ParseFormat(std::string_view text);

}  // namespace tracerd::tracefs
