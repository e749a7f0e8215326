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

}  // namespace tracerd::tracectl
