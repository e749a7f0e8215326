// The options that name remote daemons, and say how to reach them.

#pragma once

#include <string>
#include <vector>

#include "client/tracectl/verb.h"
#include "tracerd/client/client.h"

namespace tracerd::tracectl {

std::vector<Option> HostOptions(Invocation& invocation);

// One for each host. None has connected yet.
absl::StatusOr<std::vector<client::Client>> RemoteClients(const Invocation& invocation);

// For a verb that reaches no daemon.
absl::Status RefuseHosts(const Invocation& invocation, const std::string& verb);

// Several hosts each get a file of their own: "a.rec" becomes "a.web1_7443.rec".
std::string PathForHost(const Invocation& invocation, const std::string& path,
                        const std::string& host);

}  // namespace tracerd::tracectl
