#include "lib/recording/writer.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "lib/event/timestamp.h"
#include "lib/recording/header.h"

namespace tracerd::recording {
namespace {

constexpr size_t kReserveBytes = 16 << 10;
constexpr size_t kMaxOwedRecords = 512;

absl::Status WriteError(int error) { return ErrnoError(error, "cannot write the recording"); }

}  // namespace

absl::StatusOr<FileWriter> FileWriter::Start(UniqueFd fd, const v1::RecordingHeader& header) {
  struct stat info {};
  if (fstat(fd.get(), &info) != 0) return WriteError(errno);
  FileWriter writer(std::move(fd), S_ISREG(info.st_mode));
  // A shell's >> gives a file that is not empty. What it holds is never cut.
  if (writer.regular_) writer.size_bytes_ = lseek(writer.fd_.get(), 0, SEEK_END);
  const std::string frame = EncodeHeader(header);
  if (!writer.Write(frame, kReserveBytes).ok()) RETURN_IF_ERROR(writer.Write(frame, 0));
  return writer;
}

// All of `bytes`, or none.
absl::Status FileWriter::Write(std::string_view bytes, size_t reserve_bytes) {
  RETURN_IF_ERROR(broken_);
  const auto end = static_cast<off_t>(size_bytes_);
  if (regular_ && reserve_bytes != 0) {
    const auto wanted = static_cast<off_t>(bytes.size() + reserve_bytes);
    const int error = fallocate(fd_.get(), FALLOC_FL_KEEP_SIZE, end, wanted) == 0 ? 0 : errno;
    if (error == ENOSPC || error == EDQUOT) return WriteError(error);
  }
  const int error = WriteAll(fd_.get(), bytes);
  if (error == 0) {
    size_bytes_ += bytes.size();
  } else if (!regular_ || ftruncate(fd_.get(), end) != 0 || lseek(fd_.get(), end, SEEK_SET) < 0) {
    broken_ = WriteError(error);
  }
  return error == 0 ? absl::OkStatus() : WriteError(error);
}

absl::Status FileWriter::Append(std::string_view chunk) {
  const std::vector<v1::SubscribeResponse> owed = Owed();
  if (owed.empty() && chunk.empty()) return absl::OkStatus();
  absl::Status status = owed.empty() ? Write(chunk, kReserveBytes)
                                     : Write(EncodeChunk(owed).append(chunk), kReserveBytes);
  if (status.ok()) {
    owed_losses_.clear();
    owed_gaps_.clear();
    owed_notices_.clear();
    forgotten_ = 0;
  } else if (!chunk.empty()) {
    ASSIGN_OR_RETURN(std::vector<v1::SubscribeResponse> messages, DecodeChunk(chunk));
    for (v1::SubscribeResponse& message : messages) Owe(std::move(message));
  }
  return status;
}

void FileWriter::OweLoss(v1::LossStage stage, uint64_t count) {
  v1::Lost& lost = owed_losses_[stage];
  *lost.mutable_time() = event::ToTimestamp(WallNs());
  lost.set_count(lost.count() + count);
  lost.set_stage(stage);
}

void FileWriter::Owe(v1::SubscribeResponse message) {
  const bool room = owed_gaps_.size() + owed_notices_.size() < kMaxOwedRecords;
  if (message.has_batch()) {
    lost_events_ += message.batch().count();
    OweLoss(v1::LOSS_STAGE_DISK, message.batch().count());
  } else if (message.has_lost()) {
    OweLoss(message.lost().stage(), message.lost().count());
  } else if (message.has_gap() && (room || owed_gaps_.contains(KeyOf(message.gap())))) {
    owed_gaps_[KeyOf(message.gap())] = message.gap();
  } else if (message.has_notice() && room) {
    owed_notices_.push_back(std::move(*message.mutable_notice()));
  } else if (message.has_notice() || (message.has_gap() && message.gap().has_to())) {
    ++forgotten_;
  }
}

std::vector<v1::SubscribeResponse> FileWriter::Owed() const {
  std::vector<v1::SubscribeResponse> owed;
  for (const auto& [key, gap] : owed_gaps_) *owed.emplace_back().mutable_gap() = gap;
  for (const v1::Notice& notice : owed_notices_) *owed.emplace_back().mutable_notice() = notice;
  if (forgotten_ != 0) {
    v1::Notice& notice = *owed.emplace_back().mutable_notice();
    *notice.mutable_time() = event::ToTimestamp(WallNs());
    notice.set_code("records_not_written");
    notice.set_message(fmt::format("{} more gaps and notices could not be written", forgotten_));
  }
  for (const auto& [stage, lost] : owed_losses_) *owed.emplace_back().mutable_lost() = lost;
  return owed;
}

absl::Status FileWriter::Finish(std::string_view last_chunk) {
  ASSIGN_OR_RETURN(std::vector<v1::SubscribeResponse> last, DecodeChunk(last_chunk));
  std::vector<v1::SubscribeResponse> messages = Owed();
  for (v1::SubscribeResponse& message : last) {
    if (message.has_summary()) {
      *message.mutable_summary() = WithDiskLoss(message.summary(), lost_events_);
    }
    messages.push_back(std::move(message));
  }
  if (!Write(EncodeChunk(messages), 0).ok()) {
    std::erase_if(messages, [](const auto& message) { return message.has_schema(); });
    RETURN_IF_ERROR(Write(EncodeChunk(messages), 0));
  }
  if (!regular_) return absl::OkStatus();
  // Cutting a file at its own size gives back the reserve.
  if (ftruncate(fd_.get(), static_cast<off_t>(size_bytes_)) != 0 || fdatasync(fd_.get()) != 0) {
    return WriteError(errno);
  }
  return absl::OkStatus();
}

v1::Summary WithDiskLoss(v1::Summary summary, uint64_t lost_events) {
  summary.set_delivered(summary.delivered() - std::min(summary.delivered(), lost_events));
  summary.set_lost(summary.lost() + lost_events);
  summary.set_complete(summary.complete() && lost_events == 0);
  return summary;
}

}  // namespace tracerd::recording
