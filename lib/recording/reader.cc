#include "lib/recording/reader.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "lib/recording/chunk.h"

namespace tracerd::recording {
namespace {

constexpr size_t kReadBytes = 64 << 10;
constexpr uint64_t kMaxUnrecognisedBytes = 256 << 20;

absl::Status NotARecording(std::string_view what) {
  return InvalidArgument(
      "NOT_A_RECORDING",
      std::string(what) + "\n  `tracectl record` and `snapshot` make recordings");
}

}  // namespace

// Reads until that many bytes are unread, or the file ends.
absl::Status Reader::Fill(size_t bytes) {
  while (unread().size() < bytes && !exhausted_) {
    if (used_ >= buffer_.size() / 2) buffer_.erase(0, std::exchange(used_, 0));
    const size_t held = buffer_.size();
    buffer_.resize(held + kReadBytes);
    const ssize_t count = read(fd_, buffer_.data() + held, kReadBytes);
    const int error = errno;
    buffer_.resize(held + std::max<ssize_t>(count, 0));
    if (count < 0 && error != EINTR) return ErrnoError(error, "cannot read it");
    exhausted_ = count == 0;
  }
  return absl::OkStatus();
}

void Reader::Skip(size_t bytes) {
  used_ += bytes;
  offset_ += bytes;
}

// The frame that begins at unread(), if an intact one does.
absl::StatusOr<std::optional<Reader::Frame>> Reader::TakeFrame() {
  const std::optional<FrameHead> head = DecodeFrameHead(unread());
  if (!head) return std::nullopt;
  RETURN_IF_ERROR(CheckVersion(*head));
  RETURN_IF_ERROR(Fill(kFrameHeadBytes + head->payload_bytes));
  const std::string_view payload = unread().substr(kFrameHeadBytes, head->payload_bytes);
  if (payload.find(kMagic) != std::string_view::npos) return std::nullopt;
  std::optional<std::string> content = DecodePayload(*head, payload);
  if (!content) return std::nullopt;
  Frame frame{head->kind, *std::move(content), offset_};
  Skip(kFrameHeadBytes + payload.size());
  return frame;
}

absl::StatusOr<std::optional<Reader::Frame>> Reader::FindFrame() {
  for (;;) {
    RETURN_IF_ERROR(Fill(kFrameHeadBytes));
    if (unread().empty() || (!recognised_ && offset_ > kMaxUnrecognisedBytes)) return std::nullopt;
    const bool cut_in_magic = offset_ == 0 && kMagic.starts_with(unread());
    recognised_ = recognised_ || cut_in_magic || unread().starts_with(kMagic);
    ASSIGN_OR_RETURN(std::optional<Frame> frame, TakeFrame());
    if (frame) return frame;
    // The end of what has been read may be the start of the magic bytes.
    const size_t searched = unread().size() - (exhausted_ ? 0 : kMagic.size() - 1);
    Skip(std::min(unread().find(kMagic, 1), searched));
  }
}

// The next item of the frame in hand, if it has one.
std::optional<Item> Reader::TakeItem() {
  if (!frame_) return std::nullopt;
  const Damage whole_frame{.offset = frame_->offset, .bytes = offset_ - frame_->offset};
  std::optional<Item> item;
  if (frame_->kind == FrameKind::kHeader) {
    v1::RecordingHeader header;
    item = header.ParseFromString(frame_->content) ? Item(std::move(header)) : whole_frame;
  } else if (frame_->kind == FrameKind::kChunk && frame_used_ < frame_->content.size()) {
    std::string_view rest = std::string_view(frame_->content).substr(frame_used_);
    if (v1::SubscribeResponse message; TakeMessage(rest, message).ok()) {
      frame_used_ = frame_->content.size() - rest.size();
      return message;
    }
    item = whole_frame;
  }
  frame_.reset();
  return item;
}

absl::StatusOr<Item> Reader::Next() {
  for (;;) {
    if (std::optional<Item> item = TakeItem()) return *std::move(item);
    const uint64_t expected = offset_;
    ASSIGN_OR_RETURN(frame_, FindFrame());
    frame_used_ = 0;
    if (!recognised_) return NotARecording(offset_ == 0 ? "it is empty" : "it is not a recording");
    const uint64_t found = frame_ ? frame_->offset : offset_;
    if (found > expected) return Damage{expected, found - expected, !frame_};
    if (!frame_) return EndOfFile{};
  }
}

}  // namespace tracerd::recording
