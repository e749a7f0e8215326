#include "daemon/subscriptions/gauge.h"

#include <numeric>

#include "lib/base/clock.h"

namespace tracerd::subscriptions {
namespace {

// Reading a counter can interrupt its CPU, so each one lengthens the time between readings by this.
constexpr uint64_t kCounterNs = 200'000;

// About what every record holds before its arguments.
constexpr double kHeaderBytes = 24;

}  // namespace

double Work::CostNs(const capture::Efforts& effort_ns) const {
  return std::inner_product(efforts.begin(), efforts.end(), effort_ns.begin(), 0.0);
}

Gauge::Gauge(const pipeline::Source& source, Prices prices, bool filters_in_kernel,
             std::vector<std::shared_ptr<Expense>> expenses)
    : source_(&source),
      prices_(std::move(prices)),
      expenses_(std::move(expenses)),
      seen_(prices_.size()),
      rejected_(filters_in_kernel ? source.ReadRejected() : 0),
      rejected_due_ns_(filters_in_kernel ? 0 : UINT64_MAX) {
  for (size_t channel = 0; channel < seen_.size(); ++channel) {
    for (const pipeline::Usage& usage : source.usage(channel)) {
      seen_[channel].push_back({usage.records.Read(), usage.bytes.Read()});
    }
  }
}

void Gauge::ReadChannel(size_t channel, double rejected) {
  const std::vector<pipeline::Usage>& usage = source_->usage(channel);
  std::vector<Reading>& seen = seen_[channel];
  const size_t probes = expenses_.size();
  const auto news = [](const pipeline::Meter& meter, uint64_t& before) {
    const uint64_t now = meter.Read();
    return static_cast<double>(now - std::exchange(before, now));
  };
  // Hits that were not decoded are spread over the probes as the others have been.
  const double unknown = rejected + news(usage[probes].records, seen[probes].records);
  double known = 0;
  for (size_t probe = 0; probe < probes && unknown != 0; ++probe) {
    known += static_cast<double>(usage[probe].records.Read());
  }
  for (size_t probe = 0; probe < probes; ++probe) {
    double records = news(usage[probe].records, seen[probe].records);
    if (records == 0 && unknown == 0) continue;
    news(usage[probe].bytes, seen[probe].bytes);
    const auto total = static_cast<double>(seen[probe].records);
    records += unknown * (known == 0 ? 1.0 / static_cast<double>(probes) : total / known);

    const Price& price = prices_[channel][probe];
    Work& work = expenses_[probe]->fresh;
    work.hits += price.is_event ? records : 0;
    work.efforts[price.trap] += records;
    work.efforts[capture::kUretprobe] += price.uretprobe ? records : 0;
    work.efforts[capture::kStack] += price.stacks * records;
    if (total != 0 &&
        (price.trap == capture::kEmulatedUprobe || price.trap == capture::kSteppedUprobe)) {
      const double bytes = static_cast<double>(seen[probe].bytes) / total - kHeaderBytes;
      work.efforts[capture::kUserWord] += records * std::max(0.0, bytes) / sizeof(uint64_t);
    }
  }
}

void Gauge::Read(double weight) {
  double rejected = 0;
  if (MonotonicNs() >= rejected_due_ns_) {
    const uint64_t now = std::max(source_->ReadRejected(), rejected_);
    rejected = static_cast<double>(now - std::exchange(rejected_, now));
    rejected_due_ns_ = MonotonicNs() + source_->events().members().size() * kCounterNs;
  }
  for (size_t channel = 0; channel < seen_.size(); ++channel) {
    ReadChannel(channel, rejected / static_cast<double>(seen_.size()));
  }
  for (const auto& expense : expenses_) expense->spender.weight = weight;
}

}  // namespace tracerd::subscriptions
