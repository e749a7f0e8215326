// Turns what a source has counted into the work that the kernel has done for each of its events.

#pragma once

#include <memory>
#include <vector>

#include "daemon/capture/hit_cost.h"
#include "daemon/pipeline/source.h"
#include "daemon/subscriptions/governor.h"

namespace tracerd::subscriptions {

struct Work {
  double hits = 0;
  capture::Efforts efforts{};

  double CostNs(const capture::Efforts& effort_ns) const;
};

// The work of one event of one flow.
struct Expense {
  Work fresh;       // since the last step
  Work per_second;  // over the last few seconds
  Spender spender;
};

// What each record of one probe in one channel takes.
struct Price {
  capture::Effort trap = capture::kTracepoint;
  bool uretprobe = false;
  bool is_event = true;
  double stacks = 0;  // in stacks of the default size
};

// By channel, then by probe.
using Prices = std::vector<std::vector<Price>>;

class Gauge {
 public:
  // Counts from now on. `expenses` has one for each probe of the source.
  Gauge(const pipeline::Source& source, Prices prices, bool filters_in_kernel,
        std::vector<std::shared_ptr<Expense>> expenses);

  // Adds what is new to the expenses, of which this flow bears the part `weight`.
  void Read(double weight);

 private:
  struct Reading {
    uint64_t records = 0;
    uint64_t bytes = 0;
  };

  void ReadChannel(size_t channel, double rejected);

  const pipeline::Source* source_;
  Prices prices_;
  std::vector<std::shared_ptr<Expense>> expenses_;
  std::vector<std::vector<Reading>> seen_;  // in step with the source's usage
  uint64_t rejected_ = 0;
  uint64_t rejected_due_ns_;
};

}  // namespace tracerd::subscriptions
