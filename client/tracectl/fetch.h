// Copies a snapshot from the daemon's disk.

#pragma once

#include <string>

#include "tracerd/client/client.h"

namespace tracerd::tracectl {

struct Fetched {
  client::Snapshot snapshot;
  std::string path;  // of the copy; empty if there is none
};

// `path` may be "-". It is not touched until the first bytes have come.
absl::Status Fetch(const client::Client& client, const client::Snapshot& snapshot,
                   const std::string& path);

// The line that says so, which is empty if the snapshot itself is on standard output.
std::string FetchedLine(const Fetched& fetched);

}  // namespace tracerd::tracectl
