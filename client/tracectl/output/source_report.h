// Functions, source lines and variables as JSON records.

#pragma once

#include <cstdint>
#include <optional>

#include "client/tracectl/output/json.h"
#include "tracerd/client/source.h"

namespace tracerd::tracectl {

// The N of FUNC:N, where there is one.
std::optional<uint32_t> LineOffset(const client::Listing& listing, const client::SourceLine& line);

inline bool IsReadable(const client::Variable& variable) {
  return variable.missing == client::MissingReason::kNone;
}

JsonObject FunctionRecord(const client::FunctionList& list, const client::Function& function);
JsonObject LineRecord(const client::LineList& list, const client::Listing& listing,
                      const client::SourceLine& line);
JsonObject VariablesRecord(const client::VariableList& list, const client::SiteVariables& site);

}  // namespace tracerd::tracectl
