#include "daemon/subscriptions/guard.h"

#include <cmath>
#include <numeric>

#include "lib/base/clock.h"

namespace tracerd::subscriptions {
namespace {

constexpr double kAveragingNs = 2e9;
constexpr uint64_t kStillThrottledNs = 3 * kNsPerSecond;

// No hit costs more than this, so a flow that would be within its budget even so needs no
// measuring.
constexpr double kMostHitNs = 200e3;

// Stands for no limit where a number is needed.
constexpr double kVastShare = 1e6;

void Average(Expense& expense, uint64_t elapsed_ns) {
  const auto elapsed = static_cast<double>(elapsed_ns);
  const double novelty = 1 - std::exp(-elapsed / kAveragingNs);
  const auto mix = [&](double& average, double fresh) {
    average += novelty * (fresh * 1e9 / elapsed - average);
  };
  mix(expense.per_second.hits, expense.fresh.hits);
  for (size_t i = 0; i < capture::kEffortCount; ++i) {
    mix(expense.per_second.efforts[i], expense.fresh.efforts[i]);
  }
}

}  // namespace

v1::Budget Guard::BudgetOf(const Flow& flow) const {
  const double share = flow.settings().budget.value_or(defaults_.each);
  v1::Budget budget;
  std::isinf(share) ? budget.set_unlimited(true) : budget.set_cpu_share(share);
  return budget;
}

void Guard::MeasureFor(const Work& work) {
  const bool kprobes = work.efforts[capture::kKprobe] + work.efforts[capture::kKretprobe] > 0;
  if (effort_ns_ && (knows_kprobes_ || !kprobes)) return;
  effort_ns_ = capture::MeasureEffortNs(kernel_, kprobes);
  knows_kprobes_ = kprobes;
}

bool Guard::Step(const Flows& flows) {
  const uint64_t now_ns = MonotonicNs();
  const uint64_t elapsed_ns = now_ns - std::exchange(stepped_ns_, now_ns);
  const double pool_share = std::min(defaults_.all, kVastShare);
  if (governor_.pool().share() != pool_share) governor_.pool() = Bucket(pool_share);
  std::vector<Payer> payers;
  std::vector<Flow*> paying;
  for (const auto& flow : flows) {
    const std::optional<double> chosen = flow->settings().budget;
    const double share = chosen.value_or(defaults_.each);
    Payer payer{.bucket = &flow->BucketOf(std::min(share, kVastShare)), .pooled = !chosen};
    const double tightest = chosen ? share : std::min(share, defaults_.all);
    Work all;
    for (const auto& [name, expense] : flow->ReadExpenses()) {
      for (size_t i = 0; i < all.efforts.size(); ++i) all.efforts[i] += expense->fresh.efforts[i];
    }
    const double traps =
        std::accumulate(all.efforts.begin(), all.efforts.begin() + capture::kUretprobe, 0.0);
    const auto period_ns = static_cast<double>(std::min(elapsed_ns, kNsPerSecond));
    if (traps * kMostHitNs > tightest * period_ns / static_cast<double>(flows.size()))
      MeasureFor(all);
    for (const auto& [name, expense] : flow->expenses()) {
      Average(*expense, elapsed_ns);
      const Work fresh = std::exchange(expense->fresh, {});
      expense->spender.spent_ns = effort_ns_ ? fresh.CostNs(*effort_ns_) : 0;
      payer.spenders.push_back(&expense->spender);
    }
    if (std::isinf(chosen.value_or(0))) continue;
    payers.push_back(std::move(payer));
    paying.push_back(flow.get());
  }
  const bool urgent = governor_.Step(now_ns, elapsed_ns, payers);
  for (size_t i = 0; i < payers.size(); ++i) {
    if (payers[i].changed) paying[i]->Reconcile();
  }
  return urgent;
}

void Guard::AddLoad(const Expense& expense, double weight, v1::Load& load) {
  if (expense.per_second.hits == 0) return;
  MeasureFor(expense.per_second);
  load.set_hits_per_second(load.hits_per_second() + weight * expense.per_second.hits);
  load.set_cpu_share(load.cpu_share() + weight * expense.per_second.CostNs(*effort_ns_) / 1e9);
}

bool Guard::IsThrottled(const Expense& expense) {
  const Spender& spender = expense.spender;
  return spender.paused ||
         (spender.paused_ns != 0 && MonotonicNs() < spender.paused_ns + kStillThrottledNs);
}

}  // namespace tracerd::subscriptions
