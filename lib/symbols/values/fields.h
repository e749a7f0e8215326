// The fields that a probe's arguments ask for: their names, and when each is taken.

#pragma once

#include <span>
#include <string>
#include <vector>

#include "lib/base/status.h"
#include "lib/symbols/values/compile.h"
#include "lib/symbols/values/scope.h"

namespace tracerd::symbols::values {

struct FieldRequest {
  spec::Argument argument;  // always has a name
  bool implied = false;     // by `$params` or `$vars`
  internal::FieldOrigin origin = internal::FIELD_ORIGIN_SITE;
  v1::Type type;
};

// Whether a hit of the site makes an event or keeps values for one.
bool SuppliesValues(internal::SiteRole role);

// Expands `$params` and `$vars`, and gives every field a name of its own.
absl::StatusOr<std::vector<FieldRequest>> ListFields(Program& program,
                                                     std::span<const ProbeSite> sites,
                                                     std::span<const spec::Argument> arguments,
                                                     bool returns);

// What an argument of a return probe reads.
struct Sources {
  bool entry = false;  // a parameter
  bool exit = false;   // the result, a register or the stack
  bool global = false;
};

Sources SourcesOf(Scope& scope, const spec::Argument& argument);

// Calls `visit` for every expression within an argument.
void ForEachPart(const spec::Argument& argument,
                 const std::function<void(const spec::Expression&)>& visit);

}  // namespace tracerd::symbols::values
