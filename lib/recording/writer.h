// Writes a recording's chunks to a file, and makes counted loss of a disk that is full.

#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "lib/base/fd.h"
#include "lib/base/status.h"
#include "lib/recording/chunk.h"
#include "tracerd/v1/recording.pb.h"

namespace tracerd::recording {

// The file only ever holds whole chunks. Where the file system allows it, a little room is kept in
// reserve, so that the file can end with its losses and summary. Belongs to one thread.
class FileWriter {
 public:
  // Writes the header to an empty file, or to a pipe.
  static absl::StatusOr<FileWriter> Start(UniqueFd fd, const v1::RecordingHeader& header);

  // On failure, the chunk's events are counted as lost and the writer can go on. That loss, and the
  // chunk's own losses, gaps and notices, are written once there is room. With "", only they are.
  absl::Status Append(std::string_view chunk);

  // Ends the file with ChunkEncoder::LastChunk(), and syncs it. In that chunk's summary, the events
  // that could not be written are moved from `delivered` to `lost`.
  absl::Status Finish(std::string_view last_chunk);

  uint64_t size_bytes() const { return size_bytes_; }
  uint64_t lost_events() const { return lost_events_; }
  // Whether nothing more can be written: a pipe has failed, or a file could not be cut back.
  bool broken() const { return !broken_.ok(); }

 private:
  FileWriter(UniqueFd fd, bool regular) : fd_(std::move(fd)), regular_(regular) {}

  absl::Status Write(std::string_view bytes, size_t reserve_bytes);
  void Owe(v1::SubscribeResponse message);
  void OweLoss(v1::LossStage stage, uint64_t count);
  std::vector<v1::SubscribeResponse> Owed() const;

  UniqueFd fd_;
  bool regular_;
  absl::Status broken_;
  uint64_t size_bytes_ = 0;
  uint64_t lost_events_ = 0;
  // What the chunks that could not be written have to tell.
  std::map<v1::LossStage, v1::Lost> owed_losses_;
  std::map<GapKey, v1::Gap> owed_gaps_;
  std::vector<v1::Notice> owed_notices_;
  uint64_t forgotten_ = 0;  // gaps and notices beyond the limit
};

// `summary` with that many events moved from `delivered` to `lost`.
v1::Summary WithDiskLoss(v1::Summary summary, uint64_t lost_events);

}  // namespace tracerd::recording
