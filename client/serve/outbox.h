// Holds parcels of one kind until the collector has taken them, within bounds of memory and time.
// Every item that is put in is sent, lost for a stated reason, or still waiting.

#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <future>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "client/serve/collector.h"
#include "client/serve/otlp_common.h"
#include "client/serve/trouble.h"

namespace tracerd::serve {

enum Loss : uint8_t { kQueueFull, kTimedOut, kRejected, kShutdown, kLossCount };
inline constexpr std::array<std::string_view, kLossCount> kLossNames = {"queue_full", "timed_out",
                                                                        "rejected", "shutdown"};

struct Account {
  uint64_t sent = 0;
  std::array<uint64_t, kLossCount> lost{};
  uint64_t waiting = 0;
  uint64_t waiting_bytes = 0;
  uint64_t failed_requests = 0;
  uint64_t told = 0;  // lost items whose report is sent or waiting

  uint64_t AllLost() const;
};

// Safe to use from any thread. One of its own does the sending.
class Outbox {
 public:
  static constexpr size_t kMostBytes = 32 << 20;

  // A parcel is tried again until it is `retry_for` old.
  Outbox(const Endpoint& endpoint, std::string signal, std::chrono::nanoseconds retry_for);
  ~Outbox() { Close(Clock::now()); }

  using Clock = std::chrono::steady_clock;

  // Never waits. Gives false if there was no room.
  bool Put(Parcel parcel);
  // Sends until then, or until a request fails, and counts the rest as lost.
  void Close(Clock::time_point deadline);

  const std::string& signal() const { return signal_; }
  Account account() const;
  // Whether a report of loss is worth sending: the last request was taken, or the collector was
  // away and nothing else waits that would show when it is back.
  bool is_worth_telling() const;

 private:
  struct Waiting {
    Parcel parcel;
    Clock::time_point expiry;
  };

  void Run();
  // Sends the oldest parcels as one request. Gives the least pause before another try, if it needs
  // one.
  std::optional<Clock::duration> SendOldest(std::unique_lock<std::mutex>& lock);
  // Gives its items.
  uint64_t RemoveOldest(bool was_taken);

  const std::string signal_;
  const std::chrono::nanoseconds retry_for_;
  Collector collector_;
  Troubles troubles_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Waiting> queue_;  // with those that are being sent
  Account account_;
  bool is_failing_ = false;  // the last request was not taken
  bool is_away_ = false;     // and may be tried again
  bool closing_ = false;
  std::atomic<bool> abandoned_ = false;
  std::future<void> sender_;
};

}  // namespace tracerd::serve
