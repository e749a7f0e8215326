#include "client/tracectl/report.h"

#include <csignal>

#include "client/tracectl/output/json.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {

absl::StatusOr<int> Print(const std::string& text) {
  std::signal(SIGPIPE, SIG_IGN);
  const absl::Status status = Output().Write(text);
  if (!status.ok() && !Output::IsClosed(status)) return status;
  return 0;
}

std::string Nothing(const std::string& what, const std::vector<std::string>& globs,
                    const std::string& hint) {
  Say(what + (globs.empty() ? "" : " match " + Join(Map(globs, Quoted), " or ")) +
      (hint.empty() ? "" : "\n  " + hint));
  return "";
}

absl::StatusOr<int> ReportRemoved(
    const Invocation& invocation,
    const std::function<absl::StatusOr<std::vector<std::string>>(const client::Client&)>& call) {
  const auto as_text = [](const std::vector<std::string>& names) {
    std::string text;
    for (const std::string& name : names) text += "removed " + Printable(name) + "\n";
    return text;
  };
  const auto as_json = [](const std::vector<std::string>& names) {
    return Records(names,
                   [](const std::string& name) { return JsonObject("removed").Add("name", name); });
  };
  return Report(invocation, Needs::kRunningDaemon, call, as_text, as_json);
}

}  // namespace tracerd::tracectl
