// Pairs the returns of one probe with their entries.
//
// A call is known by its process and its frame key, not by its order, so recursion, longjmp and
// coroutines need no special care: a frame that was abandoned is overwritten by the next call
// there.

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "lib/event/cell.h"
#include "lib/tracefs/probe_decoder.h"

namespace tracerd::pipeline {

inline constexpr size_t kMaxOpenCalls = size_t{1} << 18;

// Belongs to one thread.
class CallTable {
 public:
  // `origins` has one entry for each leaf of the probe's fields.
  explicit CallTable(std::vector<internal::FieldOrigin> origins) : origins_(std::move(origins)) {}

  void Enter(uint32_t pid, const tracefs::ProbeHit& hit, uint64_t time_ns);

  // The call goes on in another function, whose return will be its own.
  void Jump(uint32_t pid, const tracefs::FrameKey& key, uint64_t time_ns);
  bool HasJumped(uint32_t pid, const tracefs::FrameKey& key) const;

  // Ends the call, and puts the values of its entry and its duration into `hit`, or marks them
  // missing. They last until the next call of Enter().
  void Return(uint32_t pid, tracefs::ProbeHit& hit, uint64_t time_ns);

  // Records may be lost from now until `until_ns`, so an entry up to then may not be the last one
  // at its key. Returns the number of calls that had jumped, whose returns can no longer be told.
  uint64_t Distrust(uint64_t until_ns);

  // The child of a fork returns from the calls that its parent was in.
  void CopyProcess(uint32_t parent_pid, uint32_t child_pid);
  void EraseProcess(uint32_t pid);

 private:
  struct Call {
    uint64_t entry_ns = 0;  // 0 if the entry was not seen
    uint64_t touched_ns = 0;
    bool jumped = false;
    std::vector<event::Cell> cells;  // their bytes follow one another in `bytes`
    std::string bytes;
  };

  using Key = std::pair<uint64_t, uint64_t>;
  using Calls = absl::flat_hash_map<Key, uint32_t>;  // to an index in `pool_`

  Call& Open(uint32_t pid, Key key, uint64_t time_ns);
  void EraseOlderHalf();

  std::vector<internal::FieldOrigin> origins_;
  absl::flat_hash_map<uint32_t, Calls> processes_;
  std::vector<Call> pool_;  // reused, so that a call does not allocate
  std::vector<uint32_t> free_;
  uint64_t trusted_after_ns_ = 0;
};

}  // namespace tracerd::pipeline
