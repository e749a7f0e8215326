// The groups of options that several verbs share.

#pragma once

#include <string>
#include <vector>

#include "client/tracectl/verb.h"
#include "tracerd/client/subscription.h"

namespace tracerd::tracectl {

// -x, -k and -m.
std::vector<Option> FileOptions(client::Scope& scope);

// Those, and -p as the place to look for the file.
std::vector<Option> ScopeOptions(client::Scope& scope);

Option NoInlinesOption(client::Scope& scope);

struct StreamSettings {
  client::Subscription subscription;
  bool whole_machine = false;
  std::string output_path;
  bool quote_int64 = false;
};

// Whose events, which of them, for how long, and where to.
std::vector<Option> StreamOptions(StreamSettings& settings);

// A number above zero. `what` is such as "a process id".
absl::StatusOr<uint64_t> ParsePositive(std::string_view text, std::string_view what,
                                       uint64_t most = UINT64_MAX);

}  // namespace tracerd::tracectl
