// The overhead guard: estimates what each flow costs, and keeps that within its budget.

#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "daemon/subscriptions/flow.h"
#include "daemon/subscriptions/governor.h"

namespace tracerd::subscriptions {

// Shares of one CPU. Infinity is no limit.
struct DefaultBudgets {
  double each = 0.1;
  double all = 0.5;

  bool operator==(const DefaultBudgets&) const = default;
};

// Guarded by the registry's lock.
class Guard {
 public:
  using Flows = std::vector<std::shared_ptr<Flow>>;

  explicit Guard(kernel::Kernel& kernel) : kernel_(kernel), governor_(defaults_.all) {}

  void SetDefaults(const DefaultBudgets& defaults) { defaults_ = defaults; }

  // Reads the gauges, and pauses or resumes events. Returns whether to step again soon.
  bool Step(const Flows& flows);

  v1::Budget BudgetOf(const Flow& flow) const;

  // Adds the part `weight` of an event's cost to `load`.
  void AddLoad(const Expense& expense, double weight, v1::Load& load);

  // Whether it is paused, or has been within the last few seconds.
  static bool IsThrottled(const Expense& expense);

 private:
  void MeasureFor(const Work& work);

  kernel::Kernel& kernel_;
  DefaultBudgets defaults_;
  Governor governor_;
  uint64_t stepped_ns_ = 0;
  // Measured when they first matter, which spares a short or quiet trace the time.
  std::optional<capture::Efforts> effort_ns_;
  bool knows_kprobes_ = false;
};

}  // namespace tracerd::subscriptions
