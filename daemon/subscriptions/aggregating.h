// A stream of results, made from a stream of events on a thread of its own. That thread does not
// wait for the client, so a slow one loses no event: it gets fewer results, for longer intervals.

#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "daemon/subscriptions/subscriber.h"
#include "lib/aggregate/windows.h"

namespace tracerd::subscriptions {

// One thread calls Next().
class Aggregating final : public Stream {
 public:
  // `aggregation` is normalized, and its first result begins at `start_wall_ns`. `end` is called
  // if the client leaves too much unread.
  Aggregating(std::shared_ptr<Stream> events, const v1::Aggregation& aggregation,
              int64_t start_wall_ns, std::function<void(v1::EndReason)> end);

  uint64_t id() const override { return events_->id(); }
  pipeline::Message Next(std::chrono::milliseconds patience) override;

  const Stream& events() const { return *events_; }

 private:
  struct Entry {
    pipeline::Message message;
    size_t bytes = 0;  // of a result
  };

  void Run(const std::stop_token& stop);
  void PassOn();
  void Push(pipeline::Message message);

  const std::shared_ptr<Stream> events_;
  const std::function<void(v1::EndReason)> end_;
  const std::chrono::milliseconds patience_;
  aggregate::Windows windows_;  // the thread's

  std::mutex mutex_;
  std::condition_variable filled_;
  std::deque<Entry> queue_;
  size_t queued_bytes_ = 0;

  std::jthread thread_;
};

}  // namespace tracerd::subscriptions
