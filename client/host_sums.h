// Makes one series of results from those of remote hosts, and of the subscriptions that follow one
// another on each. No result is dropped or counted twice, and no clocks are compared.
//
// A sum comes once every host has sent its next result, or once one host has sent two. In that case
// it lacks some host, says so, and has that host's events in a later sum. Belongs to one thread.

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/status.h"
#include "lib/event/gap_clock.h"
#include "tracerd/client/stream.h"

namespace tracerd::client::internal {

class HostSums {
 public:
  // `hosts` have begun the stream, of `host_count` that were asked.
  HostSums(const Aggregation& aggregation, const std::vector<std::string>& hosts,
           size_t host_count);

  absl::Status Add(Message message);
  std::optional<Message> Pop();

 private:
  struct Lane {
    std::deque<Aggregate> results;
    // With cumulative results: those that ended earlier subscriptions, and the newest since.
    std::optional<Aggregate> earlier;
    std::optional<Aggregate> latest;
    bool has_ended = false;
    // What the host itself cannot know that its results lack.
    uint64_t lost = 0;
    event::GapClock away;
    uint64_t told_away_ns = 0;
    bool was_away = false;
  };

  absl::Status AddResult(Aggregate result);
  void Note(const Message& message);
  bool IsDue() const;
  absl::Status TakeFrom(Lane& lane, bool all, std::vector<Aggregate>& parts) const;
  void AddLacks(Lane& lane, Aggregate& sum) const;
  absl::Status Release(const Summary* summary);

  const bool is_cumulative_;
  const bool keeps_sketches_;
  const bool lacks_hosts_;
  std::map<std::string, Lane> lanes_;
  std::deque<Message> ready_;
};

}  // namespace tracerd::client::internal
