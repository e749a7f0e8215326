#include "daemon/pipeline/stack_tap.h"

#include "lib/base/clock.h"

namespace tracerd::pipeline {
namespace {

// A retprobe's record begins with the common fields and the address of its function.
constexpr size_t kFunctionOffset = 8;

}  // namespace

void StackTap::Extend(capture::EventRequest& request, const capture::Target& target) {
  perf_event_attr& attributes = request.attributes;
  const StackPlan::Channel& channel = plan_.channels[layouts_.size()];
  Layout& layout = layouts_.emplace_back();
  if (!channel.wanted) return;
  if (attributes.type == PERF_TYPE_TRACEPOINT) {
    layout.has_own = channel.reaches_other_task && target.per_task();
    layout.has_twin = !layout.has_own;
  } else {
    layout.has_own = true;
    layout.has_twin = plan_.options.whole() && stacks::CanHaveTwin(attributes);
  }
  if (layout.has_twin) request.twin = stacks::TwinOf(attributes, plan_.options);
  if (layout.has_own)
    stacks::AddStack(layout.has_twin ? stacks::Options() : plan_.options, attributes);
  if (attributes.sample_stack_user != 0) request.ring = capture::RingKind::kWideEvents;
  layout.sample = perf::SampleLayout::Of(attributes);
}

absl::Status StackTap::Open(const capture::Target& target, kernel::Kernel& kernel,
                            capture::Rings& rings) {
  if (plan_.probed_file != nullptr) mappings_.namer().Consider(plan_.probed_file);
  if (plan_.uretprobe_places.empty() || !plan_.options.whole()) return absl::OkStatus();
  ASSIGN_OR_RETURN(returns_,
                   ReturnWatch::Open(plan_.uretprobe_places, target, mappings_, kernel, rings));
  return absl::OkStatus();
}

void StackTap::Start(Engine& engine, const capture::EventSet& events) {
  twins_ = &engine.twins();
  for (const capture::EventSet::Member& member : events.members()) {
    if (member.twin) twin_ids_[member.id] = member.twin_id;
  }
  // The events before now were not handled, so their twins are still there to be mistaken.
  distrusted_until_ns_ = MonotonicNs();
  if (returns_ != nullptr) engine.Add(*returns_);
}

void StackTap::Stop(Engine& engine) {
  if (returns_ == nullptr) return;
  engine.Remove(*returns_);
  mappings_.ForgetHijacks();
}

void StackTap::OnRecord(const perf::Record& record, Origin origin) {
  if (record.type != PERF_RECORD_SAMPLE || origin.request >= layouts_.size()) return;
  channel_ = origin.request;
  time_ns_ = record.time_ns;
  twin_ = nullptr;
  const Layout& layout = layouts_[channel_];
  if (!layout.has_twin) return;
  const std::optional<perf::Sample> sample = perf::ParseSample(record, layout.sample);
  if (!sample) return;
  const bool has_address = (layout.sample.sample_type & PERF_SAMPLE_ADDR) != 0;
  twin_ = twins_->Take({.twin_id = twin_ids_[record.event_id],
                        .cpu = origin.cpu,
                        .tid = record.tid,
                        .time_ns = record.time_ns,
                        .after_ns = distrusted_until_ns_,
                        .raw = sample->raw,
                        .address = has_address ? std::optional(sample->address) : std::nullopt});
}

const stacks::Capture* StackTap::CaptureOf(const perf::Record& record, uint32_t probe) {
  const Layout& layout = layouts_[channel_];
  if (record.time_ns != time_ns_ || !(layout.has_twin || layout.has_own)) return nullptr;
  capture_ = {
      .raw = twin_, .leaf_only = !plan_.options.whole(), .with_kernel = plan_.options.kernel};
  if (twin_ == nullptr && layout.has_own) {
    const std::optional<perf::Sample> sample = perf::ParseSample(record, layout.sample);
    if (!sample) return &capture_;
    capture_.raw = std::make_shared<stacks::RawStack>(
        stacks::RawStack::Of(*sample, layout.sample, twins_->pieces()));
    capture_.leaf_only = capture_.leaf_only || layout.has_twin;
    if (layout.has_twin) capture_.cut = v1::STACK_CUT_DROPPED;
  }
  if (capture_.raw == nullptr) return &capture_;
  capture_.space = mappings_.Share(record);
  if (probe < plan_.lines.size()) capture_.lines = plan_.lines[probe];
  if (const std::optional<uint64_t> top = capture_.raw->StackPointer()) {
    capture_.hijacked = mappings_.Hijacks(record.tid, *top);
  }
  const bool in_kernel = (record.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
  if (plan_.channels[channel_].retprobe && (plan_.options.kernel || !in_kernel)) {
    ByteCursor cursor(record.body);
    cursor.Take(kFunctionOffset);
    capture_.returned_from = cursor.Read<uint64_t>();
  }
  return &capture_;
}

void StackTap::Locate(const perf::Record& record, uint64_t address, std::span<event::Cell> cells) {
  if (!plan_.with_data) return;
  event::Cell& file = cells.last(2)[0];
  event::Cell& offset = cells.last(2)[1];
  const stacks::Mapping* mapping = mappings_.Peek(record).Find(address);
  file = offset = {.status = mapping != nullptr ? event::kWhole
                                                : uint8_t{v1::MISSING_REASON_PROCESS_UNKNOWN}};
  if (mapping == nullptr || mapping->file == nullptr) return;
  file.bytes = mapping->file->path();
  offset.bits = address - mapping->start + mapping->offset;
}

}  // namespace tracerd::pipeline
