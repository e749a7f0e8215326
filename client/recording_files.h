// Reads recordings one after another, and turns what is wrong with them into notices and losses.

#pragma once

#include <deque>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "lib/base/fd.h"
#include "lib/recording/joiner.h"
#include "lib/recording/reader.h"

namespace tracerd::client::internal {

// A notice, or a loss, that tells of the files and not of what was traced.
struct Fault {
  v1::SubscribeResponse message;
};

// Holds one file open at a time.
class RecordingFiles {
 public:
  // Each recording's own summary is among the messages. EndOfFile follows the last file.
  using Item =
      std::variant<v1::SubscribeResponse, v1::RecordingHeader, Fault, recording::EndOfFile>;

  // "-" is standard input.
  explicit RecordingFiles(std::vector<std::string> paths) : paths_(std::move(paths)) {}

  absl::StatusOr<Item> Next();

  // Says that a message from Next() made no sense.
  void Reject(const absl::Status& why);

 private:
  std::string name() const;
  absl::Status ReadMore();
  void Take(v1::SubscribeResponse message);
  void Take(v1::RecordingHeader header);
  void Take(const recording::Damage& damage);
  void Take(recording::EndOfFile end);
  void CheckCount(const v1::Summary& summary);
  void EndRecording();
  void Warn(std::string_view code, const std::string& text);

  const std::vector<std::string> paths_;
  size_t opened_ = 0;
  UniqueFd file_;
  std::optional<recording::Reader> reader_;
  recording::Joiner joiner_;
  std::deque<Item> items_;

  // Of the recording in hand, which reaches from a header to a summary.
  bool begun_ = false;
  bool warned_ = false;
  bool rejected_ = false;
  uint64_t events_ = 0;
};

}  // namespace tracerd::client::internal
