// Decides which events to disarm, and when each gets a turn, so that streams keep to their budgets.
//
// A budget is a bucket of CPU time that fills at its share. Hits drain it. When it is empty, the
// costliest events are paused, and when it holds enough for a turn, the one that has waited longest
// is armed again. An event that no longer empties the bucket so stays armed.

#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tracerd::subscriptions {

// One event of one flow.
struct Spender {
  double spent_ns = 0;  // since the last step; the caller sets it
  double weight = 1;    // its part of that cost, where flows share perf events
  double share = 0;     // of a CPU, of late
  bool paused = false;
  uint64_t paused_ns = 0;  // when it was last paused
};

class Bucket {
 public:
  // It starts full.
  explicit Bucket(double share);

  double share() const { return share_; }

 private:
  friend class Governor;

  double share_;
  double level_ns_;
};

struct Payer {
  Bucket* bucket = nullptr;
  bool pooled = false;  // it also pays into the budget of all together
  std::vector<Spender*> spenders;
  bool changed = false;  // Step() has paused or resumed one of them
};

class Governor {
 public:
  explicit Governor(double pool_share) : pool_(pool_share) {}

  Bucket& pool() { return pool_; }

  // `elapsed_ns` is the time since the last step. Returns whether the next should follow soon.
  bool Step(uint64_t now_ns, uint64_t elapsed_ns, std::span<Payer> payers);

 private:
  struct Claim {
    Payer* payer;
    Spender* spender;
    double weight;
  };

  static bool Charge(Bucket& bucket, std::vector<Claim>& claims, uint64_t now_ns,
                     uint64_t elapsed_ns);
  void Resume(uint64_t now_ns, std::span<Payer> payers);

  Bucket pool_;
  uint64_t resumed_ns_ = 0;
};

}  // namespace tracerd::subscriptions
