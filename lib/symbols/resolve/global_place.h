// Finds a global variable in the files of a running process, by their symbol tables.

#pragma once

#include "lib/symbols/resolve/answer.h"

namespace tracerd::symbols {

// For KIND_GLOBAL. A program comes before its libraries, as it does for the loader.
absl::StatusOr<Answered> AnswerGlobal(Catalog& catalog, const internal::Question& question);

}  // namespace tracerd::symbols
