// A stream that reads a recorder: its history from some time on, and then its events as they come.

#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "daemon/recorders/recorder.h"
#include "lib/recording/joiner.h"

namespace tracerd::recorders {

// One thread calls Next(), and any the rest.
class Replay final : public subscriptions::Stream {
 public:
  static absl::StatusOr<std::shared_ptr<Replay>> Open(const v1::SubscribeRequest& request,
                                                      std::shared_ptr<Recorder> recorder,
                                                      v1::StreamInfo info);

  Replay(std::shared_ptr<Recorder> recorder, filter::Sieve sieve, v1::StreamInfo info)
      : recorder_(std::move(recorder)), sieve_(std::move(sieve)), info_(std::move(info)) {}

  uint64_t id() const override { return info_.id(); }
  Message Next(std::chrono::milliseconds patience) override;

  // Has it end after the events up to now, or at once if access is withdrawn.
  void End(v1::EndReason reason);

  v1::StreamInfo Describe() const;

 private:
  void Fill(std::chrono::milliseconds patience);
  void Pass(v1::SubscribeResponse message);
  bool Sift(v1::Batch& batch);

  const std::shared_ptr<Recorder> recorder_;
  filter::Sieve sieve_;
  const v1::StreamInfo info_;
  recording::Joiner joiner_;
  Position position_;
  uint64_t live_chunk_ = 0;
  uint64_t deadline_ns_ = UINT64_MAX;
  std::deque<Message> ready_;

  mutable std::mutex mutex_;
  v1::Summary totals_;
  uint64_t end_chunk_ = UINT64_MAX;
};

}  // namespace tracerd::recorders
