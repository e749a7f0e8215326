// What the routes under /api/ share. Their parameters are tracectl's own options, read by the same
// code, so that a URL and a command line cannot come to differ.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/serve/daemons.h"
#include "client/serve/http.h"
#include "client/tracectl/verb.h"

namespace tracerd::serve {

struct Context {
  const Daemons& daemons;
  bool allow_probes = false;
  Slots& streams;
};

struct Route {
  std::string_view method;
  std::string_view path;
  absl::StatusOr<Response> (*answer)(const Context&, const Request&);
};

using Options = std::vector<tracectl::Option>;

// A parameter that repeats, in the place of a verb's words.
tracectl::Option WordsParameter(const std::string& name, std::vector<std::string>& words);

// Sets each of `options` whose long name is a parameter. Gives the daemons that the parameter
// `host` chooses, or else all.
absl::StatusOr<Hosts> ReadParameters(const Context& context, const Request& request,
                                     Options options);

absl::Status MissingParameter(std::string_view name);

// Fails unless serve was started with --allow-probes. `what` is such as "add a probe".
absl::Status RequireProbes(const Context& context, const std::string& what);

}  // namespace tracerd::serve
