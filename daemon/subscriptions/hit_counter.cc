#include "daemon/subscriptions/hit_counter.h"

#include <algorithm>
#include <utility>

#include "lib/base/bytes.h"
#include "lib/base/clock.h"

namespace tracerd::subscriptions {

HitCounter::HitCounter(pipeline::Outlet& subscriber, const std::map<std::string, uint32_t>& indexes,
                       std::vector<uint32_t> cpus, bool takes_all)
    : subscriber_(subscriber), cpus_(std::move(cpus)), takes_all_(takes_all) {
  for (const auto& [name, index] : indexes) {
    by_name_[name] = {index, std::vector<uint64_t>(cpus_.empty() ? 1 : cpus_.back() + 1)};
  }
}

void HitCounter::CountByCpu(const v1::Columns& columns) {
  std::vector<Counted*> by_table;
  for (const v1::Table& table : columns.tables()) by_table.push_back(by_schema_[table.schema_id()]);
  ByteCursor tables(columns.table_index());
  for (ByteCursor cpus(columns.cpu()); !cpus.rest().empty();) {
    const auto cpu = cpus.Read<uint16_t>();
    std::vector<uint64_t>& hits = by_table[tables.Read<uint16_t>()]->hits;
    if (cpu >= hits.size()) hits.resize(cpu + 1);  // it was plugged in later
    ++hits[cpu];
  }
}

bool HitCounter::SendBatch(const pipeline::Message& message, size_t /*bytes*/) {
  const v1::Columns& columns = message->batch().columns();
  const std::scoped_lock lock(mutex_);
  if (!cpus_.empty()) {
    CountByCpu(columns);
    return true;
  }
  for (const v1::Table& table : columns.tables()) {
    by_schema_[table.schema_id()]->hits[0] += table.count();
  }
  return true;
}

void HitCounter::Send(const pipeline::Message& message) {
  const std::scoped_lock lock(mutex_);
  if (message->has_schema()) {
    by_schema_[message->schema().id()] = &by_name_[message->schema().probe()];
    return;
  }
  if (const auto found = by_name_.find(message->gap().probe()); found != by_name_.end()) {
    Counted& counted = found->second;
    const uint64_t now_ns = MonotonicNs();
    counted.unarmed_ns += now_ns - std::exchange(counted.gap_since_ns, now_ns).value_or(now_ns);
    if (message->gap().has_to()) counted.gap_since_ns.reset();
  }
  subscriber_.Send(message);
}

void HitCounter::SendLost(uint64_t count, v1::LossStage stage) {
  const std::scoped_lock lock(mutex_);
  // A loss names neither its event nor its CPU.
  if (!takes_all_ || by_name_.size() != 1 || !cpus_.empty()) {
    return subscriber_.SendLost(count, stage);
  }
  by_name_.begin()->second.hits[0] += count;
}

void HitCounter::AddTo(counters::Readings& readings, uint64_t elapsed_ns) {
  const std::scoped_lock lock(mutex_);
  const uint64_t now_ns = MonotonicNs();
  for (auto& [name, counted] : by_name_) {
    const uint64_t unarmed_ns = counted.unarmed_ns + now_ns - counted.gap_since_ns.value_or(now_ns);
    counted.running_ns =
        std::max(counted.running_ns, elapsed_ns - std::min(unarmed_ns, elapsed_ns));
    for (uint32_t cpu = 0; cpu < counted.hits.size(); ++cpu) {
      const uint64_t hits = counted.hits[cpu];
      if (!cpus_.empty() && hits == 0 && !std::ranges::binary_search(cpus_, cpu)) continue;
      const counters::Row row(counted.index, cpus_.empty() ? std::nullopt : std::optional(cpu));
      readings[row] = {hits, elapsed_ns, counted.running_ns};
    }
  }
}

}  // namespace tracerd::subscriptions
