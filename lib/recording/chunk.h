// A stream's messages as chunks, each of which can be read alone, and back.
//
// A recording is a header, any run of one encoder's chunks, and that encoder's LastChunk().

#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/base/clock.h"
#include "lib/base/status.h"
#include "tracerd/v1/stream.pb.h"

namespace tracerd::recording {

// The longest that a message may wait in an open chunk.
inline constexpr uint64_t kMaxChunkAgeNs = 250 * kNsPerMs;

// Names a gap, whether it is open or closed: its probe and when it opened.
using GapKey = std::pair<std::string, int64_t>;
GapKey KeyOf(const v1::Gap& gap);

// What a chunk holds.
struct Tally {
  uint64_t events = 0;
  uint64_t lost = 0;
  bool has_gap = false;
  int64_t first_wall_ns = 0;  // of its events, if it has any
  int64_t last_wall_ns = 0;
};

// Between chunks it holds only the schemas and the open gaps. Belongs to one thread.
class ChunkEncoder {
 public:
  // Batches hold columns. A schema may take over the id of an earlier one. Ready and Heartbeat are
  // left out.
  void Add(const v1::SubscribeResponse& message);

  bool empty() const { return content_.empty(); }
  // Whether the chunk must be closed before more is added.
  bool full() const;
  // Of the open chunk.
  const Tally& tally() const { return tally_; }

  // The open chunk, or "" if it is empty.
  std::string Close();

  // A chunk that ends a recording, with every schema, the gaps that are open, and `summary`, whose
  // `delivered` is the number of events in that recording. Close the open chunk first.
  std::string LastChunk(const v1::Summary& summary) const;

 private:
  void AddBatch(const v1::Batch& batch);

  std::map<uint32_t, std::string> schemas_;  // encoded
  std::map<GapKey, std::string> open_gaps_;  // encoded
  std::set<uint32_t> schemas_in_chunk_;
  std::string content_;
  Tally tally_;
};

// A chunk of exactly these messages.
std::string EncodeChunk(const std::vector<v1::SubscribeResponse>& messages);

// All that one chunk holds. A Joiner drops what the chunks before it have said.
absl::StatusOr<std::vector<v1::SubscribeResponse>> DecodeChunk(std::string_view chunk);

// Parses the first message of a chunk's decompressed content, and removes it from there.
absl::Status TakeMessage(std::string_view& content, v1::SubscribeResponse& message);

}  // namespace tracerd::recording
