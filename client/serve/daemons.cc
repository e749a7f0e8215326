#include "client/serve/daemons.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "client/tracectl/connect.h"
#include "lib/base/text.h"

namespace tracerd::serve {
namespace {

constexpr std::chrono::milliseconds kCheckPeriod(100);

}  // namespace

absl::Status Daemons::Check(const std::string& host) const {
  if (std::ranges::count(invocation_.hosts, host) != 0) return absl::OkStatus();
  return NotFound("UNKNOWN_HOST", Quoted(host) + " is not a --host of this server" +
                                      DidYouMean(host, invocation_.hosts));
}

absl::StatusOr<client::Client> Daemons::Connect(const std::string& host) const {
  tracectl::Invocation one{.socket = invocation_.socket, .remote = invocation_.remote};
  if (are_remote()) one.hosts = {host};
  return tracectl::Connect(one, tracectl::Needs::kRunningDaemon);
}

std::vector<absl::Status> Daemons::AskEach(const Hosts& hosts, const Patience& patience,
                                           const Call& call) const {
  const auto start = std::chrono::steady_clock::now();
  std::vector<absl::StatusOr<client::Client>> clients;
  for (const std::string& host : hosts) clients.push_back(Connect(host));
  std::vector<std::future<absl::Status>> answers;
  for (size_t i = 0; i < hosts.size(); ++i) {
    answers.push_back(std::async(std::launch::async, [&, i] {
      return clients[i].ok() ? call(i, *clients[i]) : clients[i].status();
    }));
  }
  bool is_late = false;
  std::vector<absl::Status> results;
  for (std::future<absl::Status>& answer : answers) {
    while (answer.wait_for(kCheckPeriod) != std::future_status::ready) {
      is_late = patience.limit && std::chrono::steady_clock::now() - start > *patience.limit;
      if (!is_late && !patience.cancelled()) continue;
      for (const auto& client : clients) {
        if (client.ok()) client->Close();
      }
    }
    results.push_back(answer.get());
    if (is_late && absl::IsCancelled(results.back())) {
      results.back() = Error(absl::StatusCode::kDeadlineExceeded, "NO_ANSWER",
                             fmt::format("tracerd did not answer within {} s\n  it may be stopped, "
                                         "overloaded or out of reach",
                                         std::chrono::duration<double>(*patience.limit).count()));
    }
  }
  return results;
}

}  // namespace tracerd::serve
