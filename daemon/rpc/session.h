// A client's stream, from its request to its summary, over one call or several.

#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "daemon/access/gate.h"
#include "daemon/rpc/journal.h"
#include "daemon/subscriptions/subscriber.h"
#include "lib/event/rows.h"

namespace tracerd::rpc {

// One call of Subscribe.
struct Link {
  std::function<bool(const v1::SubscribeResponse&)> send;
  std::function<bool()> is_gone;
  std::function<void()> cut;  // from another thread
};

// What streams and recorders hold of their owner's quota.
struct Usage {
  uint64_t streams = 0;
  uint64_t queue_bytes = 0;
  uint64_t private_probes = 0;
  double budget = 0;

  Usage operator+(const Usage& other) const {
    return {streams + other.streams, queue_bytes + other.queue_bytes,
            private_probes + other.private_probes, budget + other.budget};
  }
};

// Thread-safe once it is started.
class Session {
 public:
  Session(access::Peer who, v1::SubscribeRequest asked)
      : peer(std::move(who)), request(std::move(asked)) {}

  const access::Peer peer;
  const v1::SubscribeRequest request;

  struct Opened {
    std::shared_ptr<subscriptions::Stream> stream;
    std::function<void(v1::EndReason)> end;
    // Sees `ready` and `summary` before they are sent.
    std::function<void(v1::SubscribeResponse&)> amend;
  };

  // With a `token` it is resumable.
  void Start(Opened opened, std::string token, uint64_t journal_bytes);

  const subscriptions::Stream& stream() const { return *opened_.stream; }
  const std::string& token() const { return token_; }
  void End(v1::EndReason reason) const { opened_.end(reason); }

  // Sends what follows `cursor`, and takes the place of any call that is doing so. Returns whether
  // it got as far as the summary.
  absl::StatusOr<bool> Serve(const Link& link, std::optional<Cursor> cursor);

  // When its last call broke off or ended, or nothing while one lasts.
  std::optional<uint64_t> detached_ns() const;

 private:
  pipeline::Message Pull();
  bool Pump(const Link& link, Cursor cursor);
  bool IsServedBy(const Link& link) const;

  Opened opened_;
  std::string token_;

  std::mutex reading_;  // for the next three; held while it waits for the stream
  event::RowConverter converter_;
  std::deque<pipeline::Message> converted_;
  std::optional<Journal> journal_;

  mutable std::mutex mutex_;
  const Link* link_ = nullptr;
  std::optional<uint64_t> detached_ns_;
};

}  // namespace tracerd::rpc
