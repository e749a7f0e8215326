// The strings of a probe's record, which the kernel stores one after another with no fault flag.

#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "lib/plan/span.h"

namespace tracerd::tracefs {

struct TextSlot {
  uint32_t locator = 0;  // its offset in the record
  bool witness = false;
};

// `slots` are in the order of storing and end with the end mark. `texts` has one for each of the
// others. The record holds all the locators.
void ReadTexts(std::string_view record, std::span<const TextSlot> slots,
               std::span<plan::Text> texts);

}  // namespace tracerd::tracefs
