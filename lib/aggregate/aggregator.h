// Adds a stream's events to a table, and keeps the account of what that lacks.

#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lib/aggregate/input.h"
#include "lib/aggregate/table.h"
#include "lib/event/gap_clock.h"
#include "tracerd/v1/stream.pb.h"

namespace tracerd::aggregate {

// Belongs to one thread at a time. Times are by the wall clock.
class Aggregator {
 private:
  struct Kind;

 public:
  // A batch, and how far it has been added. It is valid until the next schema.
  struct Cursor {
    const v1::Batch* batch = nullptr;
    event::BatchView view;
    std::vector<Kind*> kinds;  // of its tables
    size_t next = 0;

    bool at_end() const { return next == view.events.size(); }
    int64_t TimeOf(size_t index) const;
  };

  // `aggregation` is normalized.
  Aggregator(v1::Aggregation aggregation, int64_t start_ns);

  // A schema may take over the id of an earlier one.
  absl::Status AddSchema(const v1::Schema& schema);
  // CheckNames() on the schemas so far.
  absl::Status CheckSchemas() const;

  absl::StatusOr<Cursor> Open(const v1::Batch& batch);
  // Stops before the first event at `until_ns` or later.
  void Add(Cursor& cursor, int64_t until_ns = INT64_MAX);

  // Takes note of a loss, a gap, or a notice of hits that went unseen. Ignores other messages.
  void Note(const v1::SubscribeResponse& message);

  // All since the start, in one part.
  v1::Aggregate Result(int64_t to_ns, bool sketches);
  // Forgets the events so far.
  void Restart(int64_t start_ns);

  const v1::Aggregation& aggregation() const { return aggregation_; }
  size_t key_count() const { return table_.key_count(); }

 private:
  struct Kind {
    v1::Schema schema;
    std::vector<event::Leaf> leaves;  // these three point into `schema`
    std::vector<Input> keys;
    std::vector<Input> values;
  };

  // A measure's unit, and with it the default buckets, are those of the first field to fit it.
  struct Scale {
    bool is_settled = false;
    bool is_duration = false;
    uint64_t factor = 1;
    std::vector<double> bounds;
  };

  void SetScale(int index, bool is_duration);

  const v1::Aggregation aggregation_;
  std::vector<Scale> scales_;
  std::map<uint32_t, std::unique_ptr<Kind>> kinds_;
  Table table_;
  std::string key_;
  int64_t start_ns_;
  uint64_t lost_ = 0;
  event::GapClock gaps_;
  uint64_t uncovered_before_ns_ = 0;  // the start
  bool is_complete_ = true;
};

}  // namespace tracerd::aggregate
