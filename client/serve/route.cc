#include "client/serve/route.h"

#include <algorithm>
#include <set>

#include "client/tracectl/option_values.h"
#include "lib/base/text.h"

namespace tracerd::serve {
namespace {

using tracectl::Option;

std::string LongName(const Option& option) {
  return option.names.substr(option.names.rfind("--") + 2);
}

absl::Status Set(const Option& option, const std::string& value, bool is_repeat) {
  if (option.value_name.empty()) {
    if (value.empty() || value == "1" || value == "true") return option.set("");
    if (value == "0" || value == "false") return absl::OkStatus();
    return InvalidArgument("USAGE", "it is a flag, so its value can only be true or false");
  }
  if (is_repeat && !option.repeats) return InvalidArgument("USAGE", "it can be given only once");
  if (value.empty()) return tracectl::EmptyValue();
  if (value.find('\0') != std::string::npos) {
    return InvalidArgument("USAGE", "its value holds a zero byte");
  }
  return option.set(value);
}

}  // namespace

Option WordsParameter(const std::string& name, std::vector<std::string>& words) {
  return {"--" + name, "WORD", "", tracectl::Append(words), true};
}

absl::StatusOr<Hosts> ReadParameters(const Context& context, const Request& request,
                                     Options options) {
  Hosts hosts;
  const auto add_host = [&](const std::string& host) {
    if (std::ranges::count(hosts, host) == 0) hosts.push_back(host);
    return context.daemons.Check(host);
  };
  options.push_back({"--host", "HOST:PORT", "", add_host, true});
  const std::vector<std::string> names = tracectl::Map(options, LongName);
  std::set<std::string_view> seen;
  for (const auto& [name, value] : request.parameters) {
    if (name == "token") continue;
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
      return InvalidArgument("USAGE",
                             "unknown parameter " + Quoted(name) + DidYouMean(name, names));
    }
    const bool is_repeat = !seen.insert(name).second;
    RETURN_IF_ERROR(WithContext(Set(options[found - names.begin()], value, is_repeat), name));
  }
  for (const Option& option : options) {
    if (option.finish) RETURN_IF_ERROR(option.finish(context.daemons.invocation()));
  }
  return hosts.empty() ? context.daemons.all() : hosts;
}

absl::Status MissingParameter(std::string_view name) {
  return InvalidArgument("USAGE", "this route needs the parameter " + Quoted(name));
}

absl::Status RequireProbes(const Context& context, const std::string& what) {
  if (context.allow_probes) return absl::OkStatus();
  return Error(absl::StatusCode::kPermissionDenied, "READ_ONLY",
               "this server is read-only, so it cannot " + what +
                   "\n  start tracectl serve with --allow-probes");
}

}  // namespace tracerd::serve
