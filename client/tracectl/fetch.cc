#include "client/tracectl/fetch.h"

#include <csignal>
#include <optional>

#include "client/tracectl/output/output.h"
#include "client/tracectl/paths.h"
#include "lib/base/text.h"

namespace tracerd::tracectl {

absl::Status Fetch(const client::Client& client, const client::Snapshot& snapshot,
                   const std::string& path) {
  if (IsSameFile(path, snapshot.path)) {
    return InvalidArgument("USAGE", Quoted(path) + " is the snapshot itself\n  name another file");
  }
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::optional<Output> output;
  const absl::Status status =
      client.FetchSnapshot(snapshot.id, [&](std::string_view part) -> absl::Status {
        if (!output) {
          ASSIGN_OR_RETURN(output, Output::Open(path));
        }
        return output->Write(part);
      });
  return Output::IsClosed(status) ? absl::OkStatus() : status;
}

std::string FetchedLine(const Fetched& fetched) {
  const auto& [snapshot, path] = fetched;
  return Output::IsStandard(path) ? "" : Printable("fetched " + snapshot.id + " to " + path) + "\n";
}

}  // namespace tracerd::tracectl
