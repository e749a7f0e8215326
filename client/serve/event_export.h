// Streams one daemon's events into an outbox, and subscribes again whenever the stream breaks.

#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

#include "client/serve/daemons.h"
#include "client/serve/outbox.h"

namespace tracerd::serve {

class EventExport {
 public:
  // All but `host` and `resource` must outlive it.
  EventExport(const Daemons& daemons, std::string host, const client::Subscription& subscription,
              Pairs resource, Outbox& outbox);

  // Returns on a stop, or when the stream has come to the end that it asked for. It fails only if
  // the daemon finds the subscription wrong before it has ever been armed.
  absl::Status Run(const std::stop_token& stop);

  // For any thread.
  const std::string& host() const { return host_; }
  bool is_armed() const { return is_armed_; }
  uint64_t lost() const { return lost_; }  // before they came here

 private:
  // Gives an error if another should follow.
  absl::Status ReadOneStream(const std::stop_token& stop);
  void Take(const client::Message& message, std::string_view lines);
  void Tell(std::string_view type, std::string_view json, bool is_warning = true);

  const Daemons& daemons_;
  const std::string host_;
  const client::Subscription& subscription_;
  const Pairs resource_;
  Outbox& outbox_;
  const std::string name_;  // in messages
  Troubles troubles_;
  bool has_been_armed_ = false;
  std::optional<client::Gap> gap_;
  std::atomic<bool> is_armed_ = false;
  std::atomic<uint64_t> lost_ = 0;
};

}  // namespace tracerd::serve
