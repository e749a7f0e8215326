#include "daemon/recorders/trigger.h"

#include "daemon/state/times.h"
#include "lib/event/timestamp.h"

namespace tracerd::recorders {

absl::StatusOr<Trigger> Trigger::Create(const v1::Trigger& spec, uint64_t most_bytes) {
  filter::Selection selection{.filter = spec.condition()};
  if (!spec.event().empty()) selection.events = {spec.event()};
  ASSIGN_OR_RETURN(filter::Sieve sieve, filter::Sieve::Create(std::move(selection)));
  sieve.SetCarried({.cmdline = true, .ancestors = true});
  return Trigger(spec, std::move(sieve), most_bytes);
}

Trigger::Trigger(const v1::Trigger& spec, filter::Sieve sieve, uint64_t most_bytes)
    : condition_(spec.condition()),
      sieve_(std::move(sieve)),
      after_ns_(state::ReadNs(spec.after(), "").value_or(0)),
      cooldown_ns_(state::ReadNs(spec.cooldown(), "").value_or(0)),
      most_bytes_(most_bytes) {}

void Trigger::Observe(const v1::SubscribeResponse& message, const History& history) {
  if (message.has_schema()) sieve_.AddSchema(message.schema()).IgnoreError();
  if (!message.has_batch() || fired() || MonotonicNs() < cool_ns_) return;
  const auto match = sieve_.FindFirst(message.batch(), cool_ns_).value_or(std::nullopt);
  if (!match) return;
  cool_ns_ = match->mono_ns + cooldown_ns_;
  gathered_bytes_ = 0;
  capture_ = {.chunks = history.Kept()};  // held here, they outlast their time in the history
  v1::Firing& firing = capture_->firing;
  firing.set_condition(condition_);
  firing.set_probe(match->probe);
  *firing.mutable_time() = event::ToTimestamp(match->wall_ns);
  firing.set_mono_ns(match->mono_ns);
  firing.set_pid(match->pid);
  firing.set_tid(match->tid);
}

void Trigger::OnChunk(const std::shared_ptr<const Chunk>& chunk) {
  if (!fired()) return;
  capture_->chunks.push_back(chunk);
  gathered_bytes_ += chunk->bytes.size();
}

bool Trigger::IsDone(uint64_t time_ns) const {
  return fired() &&
         (time_ns >= capture_->firing.mono_ns() + after_ns_ || gathered_bytes_ >= most_bytes_);
}

}  // namespace tracerd::recorders
