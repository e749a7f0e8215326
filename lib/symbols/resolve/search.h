// Chooses the file that a question is about: the one named, or else the one that has the place.

#pragma once

#include "lib/spec/probe_place.h"
#include "lib/symbols/resolve/catalog.h"
#include "tracerd/internal/worker.pb.h"

namespace tracerd::symbols {

// Of `place`, only the names matter. If it has none, a target stands for its program. With
// `program_first`, a name that the program has is not looked for in its libraries.
absl::StatusOr<Subject> ChooseSubject(Catalog& catalog, const internal::Question& question,
                                      const spec::Place& place, bool program_first = false);

}  // namespace tracerd::symbols
