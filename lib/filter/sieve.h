// Chooses among events that are already in batches: those of a recording, or of a recorder.

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/status.h"
#include "lib/event/batch_reader.h"
#include "lib/filter/filter.h"

namespace tracerd::filter {

// With nothing set, every event passes.
struct Selection {
  std::string filter;
  std::vector<std::string> events;  // names or globs; only a glob with ':' matches tracepoints
  std::vector<uint32_t> pids;       // these add up with `tids`
  std::vector<uint32_t> tids;
  int64_t from_wall_ns = INT64_MIN;  // both ends are within the range
  int64_t to_wall_ns = INT64_MAX;
  uint64_t count = 0;  // the most that may pass in all; 0 for no limit
};

// As in a live stream, only the filter's work is counted: not other events, tasks and times, nor
// what follows the last event that `count` allows.
struct Sifted {
  uint32_t passed = 0;
  uint32_t filtered = 0;
  uint32_t undecided = 0;  // a part of `filtered`
  // Those that passed, if some did and some did not. If all did, the batch serves as it is.
  std::optional<v1::Batch> part;
};

struct Match {
  std::string probe;
  uint64_t mono_ns = 0;
  int64_t wall_ns = 0;
  uint32_t pid = 0;
  uint32_t tid = 0;
};

// Serves one stream. Belongs to one thread.
class Sieve {
 public:
  // Fails if the filter does not parse.
  static absl::StatusOr<Sieve> Create(Selection selection);

  Sieve(Sieve&&) = default;
  Sieve& operator=(Sieve&&) = default;
  Sieve(const Sieve&) = delete;
  Sieve& operator=(const Sieve&) = delete;
  ~Sieve() = default;

  // A schema may take over the id of an earlier one.
  absl::Status AddSchema(const v1::Schema& schema);

  // Fails if a part of the filter fits none of the selected schemas so far, as when it names no
  // field of any. With no such schema, it passes.
  absl::Status CheckFilter() const;
  // Fails if one of `Selection.events` matches none of the schemas so far, nor any of `also_known`.
  absl::Status CheckEvents(std::vector<std::string> also_known = {}) const;

  absl::StatusOr<Sifted> Sift(const v1::Batch& batch);
  // The first event that passes, from that time on. It does not count towards `count`.
  absl::StatusOr<std::optional<Match>> FindFirst(const v1::Batch& batch, uint64_t from_mono_ns = 0);

  bool Selects(std::string_view event) const;
  // Whether `count` events have passed.
  bool exhausted() const { return selection_.count != 0 && passed_ >= selection_.count; }
  // The facts about a task that the filter reads, which the stream must carry.
  const event::Details& details() const { return details_; }
  // The facts that the batches from here on are known to carry. An empty list of another kind
  // counts as missing, until some task shows that the stream has that kind.
  void SetCarried(const event::Details& carried) { carried_ = carried; }
  void SetRange(int64_t from_wall_ns, int64_t to_wall_ns);

 private:
  struct Kind {
    v1::Schema schema;
    std::vector<event::Leaf> leaves;  // point into `schema`
    bool selected = false;
    std::optional<Filter> filter;
  };
  struct OpenBatch {
    const v1::Columns* columns;
    event::BatchView view;
    std::vector<Kind*> kinds;            // of its tables
    std::vector<v1::Task> marked_tasks;  // with missing lists marked, if the filter reads one
  };

  Sieve(Selection selection, std::optional<spec::Filter> filter)
      : selection_(std::move(selection)), filter_(std::move(filter)) {}

  absl::StatusOr<OpenBatch> Open(const v1::Batch& batch);
  bool InScope(const OpenBatch& batch, const event::EventHead& head) const;
  Verdict Judge(const OpenBatch& batch, const event::EventHead& head);

  Selection selection_;
  std::optional<spec::Filter> filter_;
  std::map<uint32_t, Kind> kinds_;
  std::optional<std::map<size_t, absl::Status>> common_problems_;
  event::Details details_;
  event::Details carried_;
  uint64_t passed_ = 0;
  std::vector<event::Cell> cells_;
};

}  // namespace tracerd::filter
