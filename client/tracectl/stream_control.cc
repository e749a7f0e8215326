#include "client/tracectl/stream_control.h"

#include <utility>

namespace tracerd::tracectl {
namespace {

void CloseAll(const std::vector<client::Client>& clients) {
  for (const client::Client& client : clients) client.Close();
}

}  // namespace

void StreamControl::SetClients(const std::vector<client::Client>& clients) {
  const std::scoped_lock lock(mutex_);
  clients_ = clients;
  if (stopped_ || abandoned_) CloseAll(clients_);
}

void StreamControl::SetStream(const client::Stream& stream) {
  const std::scoped_lock lock(mutex_);
  stream_ = &stream;
}

void StreamControl::Finish() {
  std::unique_lock lock(mutex_);
  stream_ = nullptr;
  // Destroyed without the lock, since the last copy of a client waits for a private daemon.
  const std::vector<client::Client> clients = std::exchange(clients_, {});
  const std::jthread canceller = std::move(canceller_);
  lock.unlock();
  CloseAll(clients);
}

void StreamControl::Stop() {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(stopped_, true)) return;
  if (stream_ == nullptr) return CloseAll(clients_);
  // If the call fails, the stream has ended already or is about to fail too.
  canceller_ = std::jthread([stream = stream_] { stream->Stop().IgnoreError(); });
}

void StreamControl::Abandon() {
  const std::scoped_lock lock(mutex_);
  abandoned_ = true;
  CloseAll(clients_);
}

bool StreamControl::stopped() const {
  const std::scoped_lock lock(mutex_);
  return stopped_;
}

bool StreamControl::abandoned() const {
  const std::scoped_lock lock(mutex_);
  return abandoned_;
}

}  // namespace tracerd::tracectl
