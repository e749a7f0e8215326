// A counter event as a stream takes it: its attributes, its fields, and how samples fill those.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "daemon/capture/event_set.h"
#include "daemon/counters/variables.h"
#include "lib/counters/counter.h"
#include "lib/event/cell.h"
#include "lib/event/schema.h"
#include "lib/perf/sample.h"
#include "tracerd/v1/counter.pb.h"

namespace tracerd::counters {

inline constexpr uint64_t kDefaultFrequencyHz = 999;

// Whether it happens only within the scheduler.
bool IsSchedulerEvent(const Counter& counter);

// `ip`, `period`, `address` where the event has one, and with `registers` the struct `regs`. A page
// fault ends with `mapped_file` and `mapped_offset`.
event::Fields FieldsOf(const Counter& counter, bool registers);

// Does not change, so any thread may use it.
class Sampler {
 public:
  // `variable` is that of a breakpoint in a program. Fails if the machine cannot sample so.
  static absl::StatusOr<std::shared_ptr<const Sampler>> Create(Counter counter,
                                                               const v1::Sampling& sampling,
                                                               std::optional<Variable> variable);

  // Its attributes are complete.
  Sampler(Counter counter, std::optional<Variable> variable);

  const Counter& counter() const { return counter_; }
  const event::Fields& fields() const { return fields_; }
  bool has_registers() const { return counter_.attributes.sample_regs_intr != 0; }

  // Samplers with the same key give the same samples.
  const std::string& key() const { return key_; }

  // It must not outlast this sampler.
  capture::EventRequest Request() const;

  size_t cell_count() const { return cell_count_; }

  // `cells` has cell_count() of them. A fault's last two are left missing, for whoever knows the
  // mappings to fill.
  void Decode(const perf::Record& record, const perf::Sample& sample,
              std::span<event::Cell> cells) const;

 private:
  Counter counter_;
  std::optional<Variable> variable_;
  event::Fields fields_;
  size_t cell_count_;
  std::string key_;
};

}  // namespace tracerd::counters
