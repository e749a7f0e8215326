// Turns a stream of events into one of results. An event belongs to the interval in which it
// happened, however late it is read.

#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>

#include "lib/aggregate/aggregator.h"

namespace tracerd::aggregate {

// Belongs to one thread. Times are by the wall clock.
class Windows {
 public:
  using Message = std::shared_ptr<const v1::SubscribeResponse>;

  // `aggregation` is normalized. Without `start_ns`, time begins with the first event.
  Windows(const v1::Aggregation& aggregation, std::optional<int64_t> start_ns);

  // Has time begin then, unless it has begun.
  void Begin(int64_t time_ns);

  // Call these two only after Pop() has given null.
  absl::Status Take(Message message);
  // Says that all the events up to then have been taken.
  void Advance(int64_t time_ns);

  // Before the summary: makes the last result reach that far.
  void EndAt(int64_t time_ns) { latest_ns_ = std::max(latest_ns_, time_ns); }

  // The next message, or null. Schemas and batches are gone, and results have come in their place.
  // With `hold`, an interval that ends gives no result, and becomes a part of the next.
  Message Pop(bool hold = false);

  absl::Status CheckSchemas() const { return aggregator_.CheckSchemas(); }

 private:
  int64_t EndNs() const;
  bool IsBeyond(int64_t time_ns) const;
  void Turn(int64_t time_ns, bool hold);
  void Emit(v1::Aggregate result);
  void Finish(const v1::Summary& summary);

  const int64_t interval_ns_;
  Aggregator aggregator_;
  bool has_begun_;
  int64_t begin_ns_ = 0;  // of the current interval
  int64_t latest_ns_ = 0;
  std::optional<int64_t> turn_at_ns_;
  bool told_of_loss_ = false;
  Message batch_;  // keeps what the cursor points into
  Aggregator::Cursor cursor_;
  std::deque<Message> ready_;
};

}  // namespace tracerd::aggregate
