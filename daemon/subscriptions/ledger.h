// The accounts of all subscribers together, past and present, as totals that never fall.

#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "lib/event/gap_clock.h"
#include "tracerd/v1/metric.pb.h"
#include "tracerd/v1/stream.pb.h"

namespace tracerd::subscriptions {

// Thread-safe. Its lock is the last to be taken.
class Ledger {
 public:
  void AddDelivered(uint64_t count);
  void AddFiltered(uint64_t count);
  void AddMissed(uint64_t count);
  void AddLost(uint64_t count, v1::LossStage stage);

  // `subscriber` is any address that is its own until CloseGaps().
  void AddGap(const void* subscriber, const v1::Gap& gap);
  void CloseGaps(const void* subscriber);

  void Describe(v1::GetHealthResponse& health);

 private:
  using ByReason = std::map<std::string, event::GapClock>;

  std::mutex mutex_;
  uint64_t delivered_ = 0;
  uint64_t filtered_ = 0;
  uint64_t missed_ = 0;
  std::array<uint64_t, v1::LossStage_ARRAYSIZE> lost_{};
  std::map<const void*, ByReason> gaps_;
  std::map<std::string, uint64_t> uncovered_ns_;  // of subscribers that have gone
};

}  // namespace tracerd::subscriptions
