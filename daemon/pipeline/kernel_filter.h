// Translates a filter into the kernel's language, as far as the result is sure to be the same.

#pragma once

#include <functional>
#include <string>

#include "lib/filter/filter.h"
#include "lib/tracefs/format.h"

namespace tracerd::pipeline {

// The part of `root` that the kernel can apply with the same result, in the kernel's language, or
// "". `direct_field` gives the field of the kernel's record that equals a cell, or null.
std::string KernelFilter(
    const filter::Term& root, bool tids_are_global,
    const std::function<const tracefs::FormatField*(std::string_view path)>& direct_field);

}  // namespace tracerd::pipeline
