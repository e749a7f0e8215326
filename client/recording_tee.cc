#include "client/recording_tee.h"

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "lib/event/timestamp.h"

namespace tracerd::client::internal {
namespace {

// Leaves time for the thread to wake and to write.
constexpr std::chrono::nanoseconds kClosePeriod(recording::kMaxChunkAgeNs * 4 / 5);

class Tee : public ResponseReader {
 public:
  Tee(std::unique_ptr<ResponseReader> source, recording::FileWriter writer)
      : source_(std::move(source)),
        writer_(std::move(writer)),
        closer_([this](const std::stop_token& stop) { CloseOnTime(stop); }) {}

  // A stream that was abandoned or has failed leaves what it had, without a summary.
  ~Tee() override {
    const std::scoped_lock lock(mutex_);
    if (finished_) return;
    CloseChunk();
    finished_ = true;
    writer_.Finish(recording::EncodeChunk({})).IgnoreError();
  }

  absl::Status Read(v1::SubscribeResponse& response) override {
    if (ready_.empty()) {
      RETURN_IF_ERROR(source_->Read(response));
      RETURN_IF_ERROR(Write(std::move(response)));
    }
    response = std::move(ready_.front());
    ready_.pop_front();
    return absl::OkStatus();
  }

 private:
  absl::Status Write(v1::SubscribeResponse message) {
    const std::scoped_lock lock(mutex_);
    if (message.has_summary()) {
      Finish(*message.mutable_summary());
    } else {
      std::string cursor = std::move(*message.mutable_cursor());  // means nothing in a file
      message.clear_cursor();
      encoder_.Add(message);
      message.set_cursor(std::move(cursor));
      if (encoder_.full()) CloseChunk();
    }
    if (writer_.broken()) return failure_;
    TellOfDisk();
    ready_.push_back(std::move(message));
    return absl::OkStatus();
  }

  void Finish(v1::Summary& summary) {
    CloseChunk();
    finished_ = true;
    const absl::Status status = writer_.Finish(encoder_.LastChunk(summary));
    failure_.Update(status);
    summary = recording::WithDiskLoss(summary, writer_.lost_events());
    if (!status.ok()) summary.set_complete(false);
  }

  void TellOfDisk() {
    if (!failure_.ok() && !std::exchange(failure_told_, true)) {
      v1::Notice& notice = *ready_.emplace_back().mutable_notice();
      *notice.mutable_time() = event::ToTimestamp(WallNs());
      notice.set_code("write_failed");
      notice.set_message(MessageOf(failure_));
    }
    const uint64_t untold =
        writer_.lost_events() - std::exchange(lost_told_, writer_.lost_events());
    if (untold == 0) return;
    v1::Lost& lost = *ready_.emplace_back().mutable_lost();
    *lost.mutable_time() = event::ToTimestamp(WallNs());
    lost.set_count(untold);
    lost.set_stage(v1::LOSS_STAGE_DISK);
  }

  void CloseChunk() { failure_.Update(writer_.Append(encoder_.Close())); }

  void CloseOnTime(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    std::condition_variable_any woken;
    for (;;) {
      woken.wait_for(lock, stop, kClosePeriod, [] { return false; });
      if (finished_ || stop.stop_requested()) return;
      CloseChunk();
    }
  }

  // The reading thread's.
  const std::unique_ptr<ResponseReader> source_;
  std::deque<v1::SubscribeResponse> ready_;
  uint64_t lost_told_ = 0;
  bool failure_told_ = false;

  std::mutex mutex_;
  recording::ChunkEncoder encoder_;
  recording::FileWriter writer_;
  absl::Status failure_;  // the first
  bool finished_ = false;

  std::jthread closer_;
};

}  // namespace

std::unique_ptr<ResponseReader> TeeToRecording(std::unique_ptr<ResponseReader> source,
                                               recording::FileWriter writer) {
  return std::make_unique<Tee>(std::move(source), std::move(writer));
}

}  // namespace tracerd::client::internal
