// Holds the stacks that twins have written, until their events come.
//
// A stack takes some hundred times the room of its event. So a second perf event, the twin, writes
// it to another ring, and when that one is full only stacks are lost. A twin is in its event's
// group, which makes the kernel write it just before the event, on the same CPU.

#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/stacks/raw_stack.h"
#include "lib/perf/ring.h"

namespace tracerd::stacks {

// What an event has in common with its twin.
struct TwinKey {
  uint64_t twin_id = 0;
  uint32_t cpu = 0;
  uint32_t tid = 0;
  uint64_t time_ns = 0;
  uint64_t after_ns = 0;  // a twin from before then may be that of an event which was not seen
  std::string_view raw;
  std::optional<uint64_t> address;
};

// Belongs to one thread.
class TwinStore {
 public:
  // Empties a ring, and keeps what there is room for. In a hurry, it copies only a little.
  void Drain(uint32_t cpu, perf::RingCursor& ring, bool in_a_hurry = false);

  // Null if it was lost. Each is given once, so every hit of an event has to ask for its own.
  std::shared_ptr<const RawStack> Take(const TwinKey& key);

  // Every event up to that time has been handled.
  void Expire(uint64_t until_ns);

  PieceCache& pieces() { return pieces_; }

 private:
  struct Entry {
    uint64_t time_ns = 0;
    uint64_t event_id = 0;
    uint32_t tid = 0;
    uint64_t address = 0;
    std::string raw;
    std::shared_ptr<const RawStack> stack;  // null once it has been taken
    size_t bytes = 0;

    bool Matches(const TwinKey& key) const;
  };

  void Add(std::string_view bytes, std::deque<Entry>& lane);

  std::vector<std::deque<Entry>> lanes_;  // by CPU, and then by time
  size_t bytes_ = 0;
  std::string scratch_;
  PieceCache pieces_;
};

}  // namespace tracerd::stacks
