// A stream's recent past, as compressed chunks, which any number of readers follow at their own
// pace.

#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "daemon/pipeline/feed.h"
#include "lib/recording/chunk.h"
#include "tracerd/v1/recorder.pb.h"

namespace tracerd::recorders {

using pipeline::Message;

struct Chunk {
  std::string bytes;
  recording::Tally tally;
  uint64_t hits_before = 0;  // delivered or lost, in all earlier chunks
  size_t messages = 0;       // that were added to it
  int64_t opened_wall_ns = 0;
  uint64_t closed_ns = 0;
};

using Chunks = std::vector<std::shared_ptr<const Chunk>>;

// Where a reader is.
struct Position {
  uint64_t chunk = 0;     // chunks are numbered from the first ever
  size_t messages = 0;    // that it has read of that chunk while that was open
  size_t unrepeated = 0;  // those of them that a chunk never restates
  uint64_t hits = 0;
  bool knows_context = false;  // it has the schemas and gaps on which the open chunk relies
};

// Thread-safe.
class History {
 public:
  History(std::optional<uint64_t> keep_ns, uint64_t keep_bytes)
      : keep_ns_(keep_ns), keep_bytes_(keep_bytes) {}

  // These four are for the one writer. The first three give the chunk that they closed, or null.
  std::shared_ptr<const Chunk> Add(const Message& message);
  std::shared_ptr<const Chunk> CloseIfDue();
  std::shared_ptr<const Chunk> Close();
  void End(v1::EndReason reason);

  // The closed chunks.
  Chunks Kept() const;
  std::string LastChunk(const v1::Summary& summary) const;
  std::vector<Message> Schemas() const;
  void Describe(v1::Recorder& recorder) const;

  // The start of the first chunk that was still open at that time.
  Position PositionAt(uint64_t time_ns) const;

  struct Reading {
    std::vector<Message> messages;  // for a recording::Joiner
    uint64_t overtaken = 0;         // hits that were dropped before the reader came to them
    v1::EndReason end = v1::END_REASON_UNSPECIFIED;  // nothing is left, and nothing will come
  };

  // What follows `position`, which it moves. Waits up to `patience` for something.
  Reading Read(Position& position, std::chrono::milliseconds patience) const;

 private:
  std::shared_ptr<const Chunk> CloseLocked();
  void Evict();

  const std::optional<uint64_t> keep_ns_;
  const uint64_t keep_bytes_;

  mutable std::mutex mutex_;
  mutable std::condition_variable grown_;
  recording::ChunkEncoder encoder_;
  std::deque<std::shared_ptr<const Chunk>> closed_;
  uint64_t first_chunk_ = 0;
  uint64_t bytes_ = 0;
  uint64_t hits_ = 0;  // in all chunks that were ever closed
  int64_t begin_wall_ns_ = WallNs();
  std::vector<Message> open_;
  uint64_t opened_ns_ = 0;
  int64_t opened_wall_ns_ = 0;
  std::map<uint32_t, Message> schemas_;
  std::map<recording::GapKey, Message> gaps_;
  v1::EndReason end_ = v1::END_REASON_UNSPECIFIED;
};

// The account of a recording that is made of these chunks.
v1::Summary SummaryOf(const Chunks& chunks);

}  // namespace tracerd::recorders
