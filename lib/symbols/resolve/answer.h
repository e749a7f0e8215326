// All that the symbol worker does: from a question to its answer.

#pragma once

#include "lib/base/fd.h"
#include "lib/symbols/resolve/catalog.h"
#include "tracerd/internal/worker.pb.h"

namespace tracerd::symbols {

struct Answered {
  internal::Answer answer;
  UniqueFd file;  // the program or library that it is about, if any
};

absl::StatusOr<Answered> AnswerQuestion(Catalog& catalog, const internal::Question& question);

}  // namespace tracerd::symbols
