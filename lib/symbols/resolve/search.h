// Chooses the file that a question is about: the one named, or else the one that has the place.

#pragma once

#include "lib/spec/probe_place.h"
#include "lib/symbols/resolve/catalog.h"
#include "tracerd/internal/worker.pb.h"

namespace tracerd::symbols {

// Of `place`, only the names matter. If it has none, a target stands for its program.
absl::StatusOr<Subject> ChooseSubject(Catalog& catalog, const internal::Question& question,
                                      const spec::Place& place);

}  // namespace tracerd::symbols
