// Serves a stream that counts: keeps its counters on its target, and sends what they say.

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "daemon/subscriptions/counting_plan.h"
#include "daemon/subscriptions/hit_counter.h"
#include "daemon/subscriptions/source_pool.h"
#include "daemon/subscriptions/subscriber.h"

namespace tracerd::subscriptions {

// Guarded by the registry's lock.
class Census {
 public:
  // Null for a stream that does not count. `target` has its cgroups.
  static absl::StatusOr<std::shared_ptr<Census>> Open(const Settings& settings,
                                                      const capture::Target& target,
                                                      std::shared_ptr<Subscriber> subscriber,
                                                      SourcePool& pool);

  Census(const Settings& settings, capture::Target target, std::shared_ptr<Subscriber> subscriber,
         SourcePool& pool);
  Census(const Census&) = delete;
  Census& operator=(const Census&) = delete;
  ~Census();

  const CountingPlan& plan() const { return *plan_; }

  // Takes the events that are streamed.
  pipeline::Outlet& outlet() { return hits_; }

  // Call it before the subscriber is handed out, and after it has been sent `ready`.
  void Start();

  // Follows the cgroups that `target` has now and the machine's CPUs, and sends the counts that are
  // due. Returns when the next are.
  uint64_t Tick(const capture::Target& target);

  // Sends the last counts, once the outlet has been detached.
  void Finish();

 private:
  struct Sent {
    counters::Reading reading;
    uint64_t value = 0;
  };

  void Rearm(std::string_view reason);
  void SendGaps(std::string_view reason, bool closed);
  void AddCount(const counters::Row& row, const counters::Reading& now, v1::Counts& counts);
  pipeline::Message Read(bool last);

  const std::shared_ptr<const CountingPlan> plan_;
  capture::Target target_;
  const std::shared_ptr<Subscriber> subscriber_;
  SourcePool& pool_;
  const uint64_t queue_bytes_;
  HitCounter hits_;
  std::unique_ptr<counters::CounterSet> set_;  // null if the kernel counts nothing
  counters::Readings earlier_;                 // of the sets before this one
  std::map<counters::Row, Sent> sent_;
  uint64_t generation_;
  int64_t checked_wall_ns_ = 0;
  std::string gap_reason_;  // while the set could not be opened again
  uint64_t retry_ns_ = UINT64_MAX;
  uint64_t start_ns_ = 0;
  uint64_t sent_ns_ = 0;
  uint64_t due_ns_ = UINT64_MAX;
};

}  // namespace tracerd::subscriptions
