// Follows threads' real user ids. Perf has no record for a change of user, so this reads the
// tracepoints of the three system calls that make one.

#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "daemon/kernel/tracefs.h"
#include "daemon/pipeline/process_table.h"
#include "lib/tracefs/tracepoint.h"

namespace tracerd::pipeline {

// Belongs to one thread.
class UidTracker {
 public:
  static absl::StatusOr<UidTracker> Create(const kernel::Tracefs& tracefs);

  // The tracepoints to observe.
  const std::vector<uint32_t>& event_ids() const { return event_ids_; }

  // Takes a record of the tracepoint at `index` in event_ids().
  void OnRecord(size_t index, std::string_view raw, Thread& thread);

 private:
  std::vector<uint32_t> event_ids_;
  std::vector<tracefs::TracepointDecoder> decoders_;
  absl::flat_hash_map<uint32_t, uint32_t> asked_;  // by thread, in the call that it is making
};

}  // namespace tracerd::pipeline
