#include "client/tracectl/stream_control.h"

#include <utility>

namespace tracerd::tracectl {

void StreamControl::SetClient(const client::Client& client) {
  const std::scoped_lock lock(mutex_);
  client_ = client;
  if (stopped_ || abandoned_) client.Close();
}

void StreamControl::SetStream(uint64_t id) {
  const std::scoped_lock lock(mutex_);
  stream_id_ = id;
}

void StreamControl::Finish() {
  std::unique_lock lock(mutex_);
  // Destroyed without the lock, since the last copy of a client waits for a private daemon.
  const std::optional<client::Client> client = std::exchange(client_, std::nullopt);
  const std::jthread canceller = std::move(canceller_);
  lock.unlock();
  if (client) client->Close();
}

void StreamControl::Stop() {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(stopped_, true) || !client_) return;
  if (!stream_id_) return client_->Close();
  // If the call fails, the stream has ended already or is about to fail too.
  canceller_ = std::jthread(
      [client = *client_, id = *stream_id_] { client.CancelStream(id).IgnoreError(); });
}

void StreamControl::Abandon() {
  const std::scoped_lock lock(mutex_);
  abandoned_ = true;
  if (client_) client_->Close();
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
