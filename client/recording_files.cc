#include "client/recording_files.h"

#include <fmt/format.h>

#include "lib/base/text.h"
#include "lib/event/timestamp.h"

namespace tracerd::client::internal {

std::string RecordingFiles::name() const {
  const std::string& path = paths_[opened_ - 1];
  return path == "-" ? "standard input" : Quoted(path);
}

absl::StatusOr<RecordingFiles::Item> RecordingFiles::Next() {
  while (items_.empty()) {
    if (!reader_ && opened_ == paths_.size()) return recording::EndOfFile{};
    RETURN_IF_ERROR(ReadMore());
  }
  Item item = std::move(items_.front());
  items_.pop_front();
  return item;
}

absl::Status RecordingFiles::ReadMore() {
  if (!reader_) {
    const std::string& path = paths_[opened_++];
    if (path != "-") {
      ASSIGN_OR_RETURN(file_, OpenFile(path, O_RDONLY | O_NOCTTY));
    }
    reader_.emplace(path == "-" ? STDIN_FILENO : file_.get());
  }
  absl::StatusOr<recording::Item> item = reader_->Next();
  if (!item.ok()) return WithContext(item.status(), name());
  std::visit([this](auto& each) { this->Take(std::move(each)); }, *item);
  return absl::OkStatus();
}

void RecordingFiles::Take(v1::SubscribeResponse message) {
  begun_ = true;
  const absl::StatusOr<bool> news = joiner_.Admit(message);
  if (!news.ok()) return Reject(news.status());
  if (!*news) return;
  events_ += message.batch().count();
  if (message.has_summary()) {
    CheckCount(message.summary());
    begun_ = false;
    EndRecording();
  }
  items_.emplace_back(std::move(message));
}

// Only the summary shows that whole chunks are gone, and how many events the damage took.
void RecordingFiles::CheckCount(const v1::Summary& summary) {
  if (summary.delivered() == events_) return;
  if (!warned_) {
    Warn("recording_damaged", fmt::format("{} is damaged: it holds {} events, and was made with {}",
                                          name(), events_, summary.delivered()));
  }
  if (summary.delivered() < events_) return;
  Fault fault;
  v1::Lost& lost = *fault.message.mutable_lost();
  *lost.mutable_time() = event::ToTimestamp(WallNs());
  lost.set_count(summary.delivered() - events_);
  lost.set_stage(v1::LOSS_STAGE_DISK);
  items_.emplace_back(std::move(fault));
}

void RecordingFiles::Take(v1::RecordingHeader header) {
  EndRecording();
  begun_ = true;
  items_.emplace_back(std::move(header));
}

void RecordingFiles::Take(const recording::Damage& damage) {
  if (!damage.at_end) {
    return Warn("recording_damaged", fmt::format("{} is damaged: skipped {} bytes at offset {}",
                                                 name(), damage.bytes, damage.offset));
  }
  Warn("recording_cut",
       fmt::format("{} is cut or damaged: its last {} bytes, from offset {}, hold no whole chunk",
                   name(), damage.bytes, damage.offset));
  begun_ = false;
}

void RecordingFiles::Take(recording::EndOfFile) {
  EndRecording();
  reader_.reset();
  file_.Reset();
}

void RecordingFiles::EndRecording() {
  if (begun_) {
    Warn("recording_cut",
         name() + " ends without a summary: it was cut, or is still being written");
  }
  begun_ = warned_ = rejected_ = false;
  events_ = 0;
}

void RecordingFiles::Reject(const absl::Status& why) {
  // Every chunk may repeat a bad schema.
  if (std::exchange(rejected_, true)) return;
  Warn("recording_damaged", name() + " is damaged: " + MessageOf(why));
}

void RecordingFiles::Warn(std::string_view code, const std::string& text) {
  warned_ = true;
  Fault fault;
  v1::Notice& notice = *fault.message.mutable_notice();
  *notice.mutable_time() = event::ToTimestamp(WallNs());
  notice.set_code(std::string(code));
  notice.set_message(text);
  items_.emplace_back(std::move(fault));
}

}  // namespace tracerd::client::internal
