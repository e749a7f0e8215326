// The messages that a resumable stream has sent, kept so that they can be sent again.
//
// There are no acknowledgements. A cursor itself says how many events its holder has had, so what
// it lacks can be counted exactly after those messages have been dropped.

#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "daemon/pipeline/feed.h"

namespace tracerd::rpc {

struct Cursor {
  std::string token;       // names the stream
  uint64_t messages = 0;   // of the stream, up to here
  uint64_t events = 0;     // in those
  uint64_t lost = 0;       // that those report
  uint64_t forfeited = 0;  // of `events`, those that this reader was told are lost

  static std::optional<Cursor> Parse(std::string_view text);
  std::string Spell() const;
};

// Belongs to one thread at a time.
class Journal {
 public:
  explicit Journal(uint64_t limit_bytes) : limit_bytes_(limit_bytes) {}

  void Add(pipeline::Message message);

  // Whether this journal could have given that cursor.
  bool Knows(const Cursor& cursor) const;

  // The message after `cursor`, which it moves, or nothing if the reader has had all.
  std::optional<v1::SubscribeResponse> Next(Cursor& cursor) const;

 private:
  struct Entry {
    pipeline::Message message;
    size_t bytes = 0;
    Cursor before;
  };

  const uint64_t limit_bytes_;
  std::deque<Entry> recent_;
  std::deque<Entry> reports_;  // the schemas, gaps and notices that are older than those
  uint64_t recent_bytes_ = 0;
  size_t passing_reports_ = 0;
  Cursor end_;
};

}  // namespace tracerd::rpc
