// Counts the events of a feed's batches in place of the subscriber, who gets only gaps, notices and
// losses.

#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "daemon/counters/counter_set.h"
#include "daemon/pipeline/feed.h"

namespace tracerd::subscriptions {

// Thread-safe.
class HitCounter final : public pipeline::Outlet {
 public:
  // `indexes` gives each event's place in Readings, by its name. With `cpus`, each has its own row.
  // `takes_all` says that no hit is filtered, so that a lost one is known to count.
  HitCounter(pipeline::Outlet& subscriber, const std::map<std::string, uint32_t>& indexes,
             std::vector<uint32_t> cpus, bool takes_all);

  bool SendBatch(const pipeline::Message& message, size_t bytes) override;
  void Send(const pipeline::Message& message) override;
  void SendLost(uint64_t count, v1::LossStage stage) override;
  void Count(const pipeline::Tally& tally) override { subscriber_.Count(tally); }
  void OnCountReached() override {}

  // The time of an event's gaps is not part of its running time.
  void AddTo(counters::Readings& readings, uint64_t elapsed_ns);

 private:
  struct Counted {
    uint32_t index = 0;
    std::vector<uint64_t> hits;  // by CPU, or only one
    uint64_t unarmed_ns = 0;
    std::optional<uint64_t> gap_since_ns;
    uint64_t running_ns = 0;
  };

  void CountByCpu(const v1::Columns& columns);

  pipeline::Outlet& subscriber_;
  const std::vector<uint32_t> cpus_;
  const bool takes_all_;

  std::mutex mutex_;
  std::map<std::string, Counted> by_name_;
  std::map<uint32_t, Counted*> by_schema_;
};

}  // namespace tracerd::subscriptions
