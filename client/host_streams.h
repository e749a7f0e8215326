// The streams of several hosts as one. A thread for each reads it into a TimeMerger.

#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "client/message_reader.h"
#include "client/remote_stream.h"
#include "client/time_merger.h"

namespace tracerd::client::internal {

// One thread at a time may call the methods, and any may call Stop() and id().
class HostStreams {
 public:
  HostStreams(const std::vector<std::shared_ptr<Connection>>& connections,
              const v1::SubscribeRequest& request);
  ~HostStreams();

  // Fails only if every host does. Gives all their events, and the probes of the first.
  absl::StatusOr<v1::Ready> Open();

  // Those that Open() succeeded on.
  std::vector<std::string> hosts() const;
  uint64_t id() const { return parts_.size() == 1 ? parts_[0].stream->id() : 0; }

  absl::Status RecordTo(int fd, const std::string& host, const v1::RecordingHeader& header);
  absl::StatusOr<Message> Next();
  void Stop();

 private:
  using Clock = TimeMerger::Clock;

  struct Part {
    std::string host;
    std::shared_ptr<RemoteStream> stream;
    std::optional<MessageReader> reader;  // its thread's, once that has started
    absl::Status opened;
    // Under the lock.
    bool given_up = false;
    bool reading = false;
  };

  // Runs `work` for each part at once, and `meanwhile` in this thread.
  void ForEach(const std::function<void(Part&)>& work,
               const std::function<void()>& meanwhile = nullptr);
  absl::Status Refusal() const;
  void Start();
  void Pump(size_t index);
  void Conclude(size_t index, Summary summary);
  void GiveUpOnSilent(Clock::time_point now);

  const v1::SubscribeRequest request_;
  std::vector<Part> parts_;

  std::mutex mutex_;
  std::condition_variable arrived_;
  std::condition_variable taken_;
  std::optional<TimeMerger> merger_;          // from the first Next()
  std::optional<Clock::time_point> over_at_;  // when the summaries are due
  absl::Status closed_;

  std::vector<std::jthread> pumps_;
  std::jthread stopper_;
};

}  // namespace tracerd::client::internal
