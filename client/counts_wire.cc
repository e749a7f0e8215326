#include "client/counts_wire.h"

#include "client/from_wire.h"
#include "client/to_wire.h"

namespace tracerd::client::internal {
namespace {

Reading ReadingOf(const v1::Reading& wire) {
  return {.value = wire.has_value() ? std::optional(wire.value()) : std::nullopt,
          .raw = wire.raw(),
          .enabled_ns = wire.enabled_ns(),
          .running_ns = wire.running_ns()};
}

}  // namespace

void AddCounterSettings(const Subscription& subscription, v1::SubscribeRequest& wire) {
  if (const std::optional<Sampling>& sampling = subscription.sampling) {
    v1::Sampling& out = *wire.mutable_sampling();
    if (sampling->period != 0) out.set_period(sampling->period);
    if (sampling->frequency_hz != 0) out.set_frequency_hz(sampling->frequency_hz);
    out.set_registers(sampling->registers);
  }
  if (const std::optional<Counting>& counting = subscription.counting) {
    v1::Counting& out = *wire.mutable_counting();
    if (counting->interval) *out.mutable_interval() = ToWire(*counting->interval);
    out.set_per_cpu(counting->per_cpu);
  }
}

std::optional<Sampling> SamplingOf(const v1::SubscribeRequest& wire) {
  if (!wire.has_sampling()) return std::nullopt;
  const v1::Sampling& sampling = wire.sampling();
  return Sampling{sampling.frequency_hz(), sampling.period(), sampling.registers()};
}

std::optional<Counting> CountingOf(const v1::SubscribeRequest& wire) {
  if (!wire.has_counting()) return std::nullopt;
  Counting counting{.per_cpu = wire.counting().per_cpu()};
  if (wire.counting().has_interval()) counting.interval = FromWire(wire.counting().interval());
  return counting;
}

Counts FromWire(const v1::Counts& wire) {
  Counts counts{.time = FromWire(wire.time()),
                .elapsed_ns = wire.elapsed_ns(),
                .interval_ns = wire.interval_ns(),
                .last = wire.last()};
  for (const v1::Count& count : wire.counts()) {
    counts.counts.push_back({.event = count.event(),
                             .cpu = count.has_cpu() ? std::optional(count.cpu()) : std::nullopt,
                             .not_supported = count.not_supported(),
                             .total = ReadingOf(count.total()),
                             .interval = ReadingOf(count.interval()),
                             .unit = count.unit(),
                             .scale = count.scale(),
                             .group = count.group()});
  }
  return counts;
}

}  // namespace tracerd::client::internal
