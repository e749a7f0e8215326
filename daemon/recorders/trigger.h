// Watches a recorder's events for a condition, and gathers the chunks round the one that meets it.

#pragma once

#include <optional>

#include "daemon/recorders/history.h"
#include "lib/filter/sieve.h"
#include "tracerd/v1/recorder.pb.h"

namespace tracerd::recorders {

// What a snapshot is made of.
struct Capture {
  v1::Firing firing;
  Chunks chunks;
};

// Belongs to the recorder's thread. It cannot fire again while it gathers.
class Trigger {
 public:
  // `spec` is normalized. After firing, it gathers at most `most_bytes` more.
  static absl::StatusOr<Trigger> Create(const v1::Trigger& spec, uint64_t most_bytes);

  // Before `message` is added to `history`.
  void Observe(const v1::SubscribeResponse& message, const History& history);
  void OnChunk(const std::shared_ptr<const Chunk>& chunk);

  bool fired() const { return capture_.has_value(); }

  // Whether it has all that it wants, given that all events up to this time are in the history.
  bool IsDone(uint64_t time_ns) const;

  Capture Take() { return *std::exchange(capture_, std::nullopt); }

 private:
  Trigger(const v1::Trigger& spec, filter::Sieve sieve, uint64_t most_bytes);

  std::string condition_;
  filter::Sieve sieve_;
  uint64_t after_ns_;
  uint64_t cooldown_ns_;
  uint64_t most_bytes_;
  uint64_t cool_ns_ = 0;  // when it can fire again
  std::optional<Capture> capture_;
  uint64_t gathered_bytes_ = 0;
};

}  // namespace tracerd::recorders
