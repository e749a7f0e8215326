// From a probe's arguments to its fields, and to a fetch plan for each of its sites.

#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "lib/base/status.h"
#include "lib/spec/argument.h"
#include "lib/symbols/values/site_context.h"
#include "tracerd/internal/resolved.pb.h"
#include "tracerd/v1/source.pb.h"

namespace tracerd::symbols {

struct ValueOptions {
  // Whether a plan may use the kernel's unbounded `string` type on user memory.
  bool unbounded_strings = false;
};

struct ProbeSite {
  internal::SiteRole role = internal::SITE_ROLE_HIT;
  // For a return, `scopes` and `frame` are those of the function that the spec named, which gives
  // `$retval` its type, even at SITE_ROLE_TAIL_RETURN. `address` is always the probed instruction.
  SiteContext context;
};

struct SiteValues {
  internal::FetchPlan plan;
  std::map<std::string, v1::MissingReason> unavailable;
};

struct ProbeValues {
  std::vector<v1::Field> fields;
  std::vector<internal::FieldOrigin> origins;  // one for each field, or none
  std::vector<SiteValues> sites;               // one for each site, in order
  std::vector<std::string> notes;
};

// A probe is a return probe if any site has a role other than SITE_ROLE_HIT, or a moment of
// kLeaving or kAfterReturn. Every site with such a role gets a frame key.
absl::StatusOr<ProbeValues> CompileValues(const FileContext& file, std::span<const ProbeSite> sites,
                                          std::span<const spec::Argument> arguments,
                                          const ValueOptions& options);

enum class DebugDataNeed {
  kNone,      // raw arguments only
  kHelpful,   // `$retval` or `$argN`, which it gives a type
  kRequired,  // something is named
};

DebugDataNeed NeedForDebugData(std::span<const spec::Argument> arguments);

struct ReturnNeeds {
  // Parameters or `$duration` were asked for, so each call needs a site of SITE_ROLE_ENTRY.
  bool entry_sites = false;
  // A global is read at the return. A uretprobe cannot tell where its file is mapped, so there the
  // value would be missing; probes on the return instructions can.
  bool return_instructions = false;
};

// What the arguments ask of a return probe on the function that begins at `entry`.
ReturnNeeds NeedsOfReturn(const FileContext& file, const SiteContext& entry,
                          std::span<const spec::Argument> arguments);

// The parameters, then the locals, in scope at a site, and whether each can be read there.
absl::StatusOr<std::vector<v1::VariableInfo>> VariablesAt(const FileContext& file,
                                                          const SiteContext& site);

}  // namespace tracerd::symbols
