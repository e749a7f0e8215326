// What a recording says of itself, and which of its events to read. Stream::Play() reads one, and
// Stream::RecordTo() writes one.

#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "tracerd/client/recorder.h"
#include "tracerd/client/time.h"

namespace tracerd::client {

struct RecordingInfo {
  std::string writer_version;
  std::string host;
  std::string kernel_release;
  Time start_time;
  std::vector<std::string> events;
  std::string recorder;  // empty for a client's own recording
  SnapshotKind kind{};
  std::optional<uint64_t> event_count;
  std::optional<Firing> firing;
};

// Reads only the header of a regular file.
absl::StatusOr<RecordingInfo> ReadRecordingInfo(const std::string& path);

// A time by the traced machine's clock, or so long after the start of the first file.
using Moment = std::variant<Time, std::chrono::nanoseconds>;

struct Playback {
  std::vector<std::string> files;   // read in this order; "-" is standard input
  std::vector<std::string> events;  // names or globs; none means all
  std::string filter;
  std::vector<uint32_t> pids;  // without their descendants; these add up with `tids`
  std::vector<uint32_t> tids;
  std::optional<Moment> from;  // both ends are within the range
  std::optional<Moment> to;
  uint64_t count = 0;                      // end after so many events; 0 for no limit
  std::optional<Aggregation> aggregation;  // intervals are by the events' own times
};

}  // namespace tracerd::client
