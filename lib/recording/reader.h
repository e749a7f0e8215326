// Reads a recording from a file or a pipe, and steps over whatever is damaged.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "lib/base/status.h"
#include "lib/recording/frame.h"
#include "tracerd/v1/recording.pb.h"

namespace tracerd::recording {

// Bytes that hold no intact frame.
struct Damage {
  uint64_t offset = 0;
  uint64_t bytes = 0;
  bool at_end = false;  // nothing intact follows
};

struct EndOfFile {};

// Recordings may be joined end to end, so a header can come more than once.
using Item = std::variant<v1::SubscribeResponse, v1::RecordingHeader, Damage, EndOfFile>;

// Holds one frame at a time. Its messages are as they were stored, and are for a Joiner.
class Reader {
 public:
  // `fd` stays the caller's.
  explicit Reader(int fd) : fd_(fd) {}

  // Fails if the file cannot be read, is of a later format, or shows no sign of being a recording.
  absl::StatusOr<Item> Next();

 private:
  struct Frame {
    FrameKind kind{};
    std::string content;
    uint64_t offset = 0;
  };

  std::string_view unread() const { return std::string_view(buffer_).substr(used_); }
  absl::Status Fill(size_t bytes);
  void Skip(size_t bytes);
  absl::StatusOr<std::optional<Frame>> TakeFrame();
  absl::StatusOr<std::optional<Frame>> FindFrame();
  std::optional<Item> TakeItem();

  int fd_;
  std::string buffer_;
  size_t used_ = 0;
  uint64_t offset_ = 0;  // of unread() in the file
  bool exhausted_ = false;
  bool recognised_ = false;  // the magic bytes have been seen
  std::optional<Frame> frame_;
  size_t frame_used_ = 0;
};

}  // namespace tracerd::recording
