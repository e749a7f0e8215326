// One feed, kept connected to the sources of its events while those change.
//
// New sources are opened first, and take over from the old ones at one instant in the order of
// events. So a change loses no hit and repeats none.

#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "daemon/kernel/cgroups.h"
#include "daemon/subscriptions/reporter.h"
#include "daemon/subscriptions/settings.h"
#include "daemon/subscriptions/source_pool.h"
#include "daemon/subscriptions/unit.h"

namespace tracerd::subscriptions {

// What Tracefs::KprobeMisses() gave.
using KprobeMisses = std::map<std::string, uint64_t>;

// Guarded by the registry's lock.
class Flow {
 public:
  // Arms everything, or fails. A stale probe is no failure.
  static absl::StatusOr<std::shared_ptr<Flow>> Open(Settings settings, SourcePool& pool);

  Flow(Settings settings, SourcePool& pool);
  Flow(const Flow&) = delete;
  Flow& operator=(const Flow&) = delete;
  ~Flow();

  // Its events are those that have not been removed.
  const Settings& settings() const { return settings_; }

  bool filters_in_kernel() const;
  bool has_kprobes() const;

  // Catches up with its probes.
  void Reconcile();

  // Catches up with the machine's CPUs, cgroups and roots, and tries again what could not be armed.
  // Returns whether the next call should follow soon.
  bool Tick(const kernel::CgroupTree& tree);

  using Expenses = std::map<std::string, std::shared_ptr<Expense>>;  // by event

  // Reconcile() acts on what the guard has decided in these.
  const Expenses& expenses() const { return expenses_; }
  const Expenses& ReadExpenses();

  Bucket& BucketOf(double share);

  // The misses of its kernel probes since it was opened.
  uint64_t Missed(const KprobeMisses& misses) const;

  // These are for the engine's thread, while the holder of the lock waits for it.
  void Attach(pipeline::Outlet& outlet);
  void Detach(pipeline::Outlet& outlet);
  void Flush();

 private:
  struct Link {
    std::shared_ptr<pipeline::Source> source;
    bool filters_in_kernel = false;
    std::vector<std::string> kprobes;
    uint64_t missed_before = 0;
    std::optional<Gauge> gauge;
  };

  struct Output {
    v1::Schema schema;
    std::optional<filter::Filter> filter;
  };

  struct Change {
    std::vector<Link> gone;
    std::vector<std::pair<pipeline::Source*, std::vector<Output>>> come;
    std::map<std::string, absl::Status> failures;  // by event
    Reports reports;
  };

  absl::StatusOr<std::shared_ptr<pipeline::MappingWatch>> MappingsFor(const PlannedUnit& planned);
  absl::Status Arm(const Unit& unit, Change& change);
  absl::Status Prepare(Change& change);
  void Commit(Change& change);
  void Apply(Change& change);
  void Settle();
  bool MatchCgroups(const kernel::CgroupTree& tree);

  Settings settings_;
  SourcePool& pool_;
  pipeline::Feed feed_;
  std::shared_ptr<const kernel::SymbolTable> symbols_;
  std::shared_ptr<pipeline::Watch> watch_;
  std::map<bool, std::shared_ptr<pipeline::MappingWatch>> mappings_;  // by whether it has data
  std::map<Unit, Link> links_;
  Reporter reporter_;
  Expenses expenses_;
  std::optional<Bucket> bucket_;
  uint64_t generation_;
  uint64_t tree_version_ = 0;
  uint64_t new_cgroup_ns_ = 0;
  uint64_t survey_due_ns_ = 0;
  int64_t checked_wall_ns_;
  uint64_t retry_ns_ = UINT64_MAX;
  uint64_t missed_by_gone_ = 0;
  bool open_ = false;
};

}  // namespace tracerd::subscriptions
