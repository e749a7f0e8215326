// The unit, container and pod of each cgroup, by the id that the kernel writes into a sample. It
// also knows a cgroup that has gone by the time its events are handled.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "lib/base/status.h"

namespace tracerd::pipeline {

// What is not set is unknown, and what is empty does not apply.
struct Workload {
  std::optional<std::string> unit;
  std::optional<std::string> container;
  std::optional<std::string> pod;
};

// Belongs to one thread at a time.
class CgroupNames {
 public:
  // Reads the tree.
  static absl::StatusOr<CgroupNames> Create(bool name_pods);

  // From PERF_RECORD_CGROUP.
  void OnCreated(uint64_t id, std::string_view path);

  // `tid` was in that cgroup, and is asked if the id is new.
  const std::shared_ptr<const Workload>& Find(uint64_t id, uint32_t tid, uint64_t time_ns);

 private:
  struct Entry {
    std::optional<std::string> path;
    std::shared_ptr<const Workload> workload;
    uint64_t retry_ns = 0;  // when to look again for what is unknown
  };
  using Entries = absl::flat_hash_map<uint64_t, Entry>;

  Entry& EntryOf(uint64_t id);
  Workload Describe(const std::string& path) const;

  std::string mount_;
  bool has_units_ = false;
  bool name_pods_ = false;
  // An entry that is not used while `recent_` fills twice is dropped.
  Entries recent_;
  Entries older_;
};

}  // namespace tracerd::pipeline
