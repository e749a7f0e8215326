// Puts the messages of several hosts into the order of their wall clocks.
//
// An event is held until every other host has shown, by a later event or a heartbeat, that it has
// nothing earlier. A host that is silent, or whose clock is behind, holds up the others for at most
// kLongestHold. What then comes out of order is counted as late. Not safe for several threads.

#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "tracerd/client/stream.h"

namespace tracerd::client::internal {

class TimeMerger {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::seconds kLongestHold{2};

  // At most `count` events come out, unless it is zero. `room_bytes` is for each host.
  TimeMerger(size_t hosts, uint64_t count, size_t room_bytes, Clock::time_point now);

  // A Summary is a host's last.
  void Push(size_t host, Message message, Clock::time_point now);
  // Then its events are held no longer, and its reader should wait.
  bool full(size_t host) const { return lanes_[host].bytes >= room_bytes_; }

  // What may come out by now. Never a Heartbeat, and a Summary only once all hosts have ended.
  std::optional<Message> Pop(Clock::time_point now);

  Clock::time_point last_heard(size_t host) const { return lanes_[host].heard; }
  bool reached_count() const { return count_ != 0 && delivered_ >= count_; }

 private:
  struct Item {
    Message message;
    Clock::time_point arrival;
    size_t bytes = 0;
  };
  struct Lane {
    std::deque<Item> items;
    size_t next = 0;  // within the first item, if that is a batch
    size_t bytes = 0;
    Clock::time_point heard;
    Time passed = Time::min();  // no earlier event is expected
    uint64_t delivered = 0;
    uint64_t late = 0;
    std::optional<Summary> summary;
  };

  static void Drop(Lane& lane);
  std::optional<Message> TakeOther(Lane& lane);
  Time Horizon(Clock::time_point now) const;
  std::optional<Batch> Gather(Clock::time_point now);
  Summary AddUp() const;

  const uint64_t count_;
  const size_t room_bytes_;
  std::vector<Lane> lanes_;
  uint64_t delivered_ = 0;
  Time latest_ = Time::min();
};

}  // namespace tracerd::client::internal
