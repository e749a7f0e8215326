#include "client/serve/live_stream.h"

#include <chrono>
#include <utility>
#include <vector>

#include "client/serve/pause.h"

namespace tracerd::serve {
namespace {

constexpr std::chrono::milliseconds kTick(100);
constexpr int kTicksToEnd = 50;

}  // namespace

LiveStream::LiveStream(std::function<bool()> cancelled)
    : watcher_([this, cancelled = std::move(cancelled)](const std::stop_token& stop) {
        for (int since_cancel = 0; Pause(stop, kTick);) {
          // A remote daemon would keep a stream armed that was merely abandoned.
          if (since_cancel == 0 && cancelled()) control_.Stop();
          if (control_.stopped() && ++since_cancel == kTicksToEnd) control_.Abandon();
        }
      }) {}

LiveStream::~LiveStream() {
  watcher_ = {};
  control_.Finish();
}

absl::Status LiveStream::Open(const Daemons& daemons, const Hosts& hosts,
                              const client::Subscription& subscription) {
  std::vector<client::Client> clients;
  for (const std::string& host : hosts) {
    ASSIGN_OR_RETURN(client::Client client, daemons.Connect(host));
    clients.push_back(std::move(client));
  }
  control_.SetClients(clients);
  ASSIGN_OR_RETURN(stream_, clients.size() > 1 ? client::Client::SubscribeAll(clients, subscription)
                                               : clients[0].Subscribe(subscription));
  control_.SetStream(*stream_);
  return absl::OkStatus();
}

}  // namespace tracerd::serve
