// Writes a recorder's every chunk to disk, in files that are rotated by size.

#pragma once

#include <functional>
#include <optional>
#include <string>

#include "daemon/recorders/archive.h"
#include "lib/recording/writer.h"

namespace tracerd::recorders {

// Belongs to the recorder's thread.
class Segments {
 public:
  Segments(const v1::RecorderSpec& spec, Archive& archive, const History& history)
      : spec_(spec), archive_(archive), history_(history) {}

  // `header` is for a new file. A failure costs this chunk, which is counted in the next that can
  // be written.
  absl::Status Append(const Chunk& chunk, const std::function<v1::RecordingHeader()>& header);

  // Ends the current file, if there is one.
  absl::Status Finish();

  uint64_t lost_events() const { return lost_events_; }

 private:
  absl::Status Begin(v1::RecordingHeader header);

  const v1::RecorderSpec& spec_;
  Archive& archive_;
  const History& history_;
  std::optional<recording::FileWriter> file_;
  std::string path_;
  v1::Summary summary_;   // of the current file
  uint64_t unfiled_ = 0;  // hits for which there was no file
  uint64_t lost_events_ = 0;
};

}  // namespace tracerd::recorders
