// The daemons that serve speaks for.
//
// Each request makes connections of its own. So a daemon may restart at any time, a renewed
// certificate is picked up, and one request can be given up without touching another.

#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/serve/trouble.h"
#include "client/tracectl/verb.h"
#include "tracerd/client/client.h"

namespace tracerd::serve {

// As given to --host. The one on this machine is "".
using Hosts = std::vector<std::string>;

struct Patience {
  std::function<bool()> cancelled;
  std::optional<std::chrono::milliseconds> limit;
};

// Safe to use from any thread.
class Daemons {
 public:
  explicit Daemons(tracectl::Invocation invocation) : invocation_(std::move(invocation)) {}

  const tracectl::Invocation& invocation() const { return invocation_; }
  bool are_remote() const { return !invocation_.hosts.empty(); }
  Hosts all() const { return are_remote() ? invocation_.hosts : Hosts{""}; }

  // Fails unless `host` was named at the start: a request cannot send serve anywhere else.
  absl::Status Check(const std::string& host) const;

  absl::StatusOr<client::Client> Connect(const std::string& host) const;

  // Runs `call` for all of `hosts` at once, and gives each one's result.
  using Call = std::function<absl::Status(size_t index, const client::Client& client)>;
  std::vector<absl::Status> AskEach(const Hosts& hosts, const Patience& patience,
                                    const Call& call) const;

  // Says so if a daemon has stopped answering, or has come back.
  void Note(const std::string& host, const absl::Status& result) const {
    troubles_.Note("reaching " + (host.empty() ? "the daemon" : host), result);
  }

 private:
  const tracectl::Invocation invocation_;
  mutable Troubles troubles_;
};

}  // namespace tracerd::serve
