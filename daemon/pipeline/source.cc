#include "daemon/pipeline/source.h"

#include <algorithm>

namespace tracerd::pipeline {

// After a lost jump, the return is not known for one. A lost return after a jump is counted by
// CallTable::Distrust().
bool CostsAnEvent(internal::SiteRole role) {
  return role == internal::SITE_ROLE_HIT || role == internal::SITE_ROLE_RETURN ||
         role == internal::SITE_ROLE_TAIL_JUMP;
}

absl::StatusOr<std::unique_ptr<Source>> Source::Open(SourcePlan plan, const capture::Target& target,
                                                     Watch& watch, const OwnProcesses& own,
                                                     const kernel::Features& features,
                                                     capture::Rings& rings) {
  // First a sampler for each channel, then a counter of what each kernel filter rejects.
  std::vector<capture::EventRequest> requests;
  for (Channel& channel : plan.channels) {
    requests.push_back(
        {.attributes = perf::SamplerAttributes(channel.event_id),
         .filter = channel.kernel_filter,
         .place_everywhere = plan.user_space && !features.stable_inheritance.available});
    if (channel.sampler != nullptr) requests.back() = channel.sampler->Request();
    if (plan.stack_tap != nullptr) plan.stack_tap->Extend(requests.back(), target);
    requests.back().attributes.sample_type |= watch.sample_type();
    channel.layout = perf::SampleLayout::Of(requests.back().attributes);
  }
  for (const Channel& channel : plan.channels) {
    if (channel.kernel_filter.empty()) continue;
    requests.push_back({.attributes = perf::CounterAttributes(channel.event_id),
                        .filter = "!(" + channel.kernel_filter + ")"});
  }
  // A call can move between CPUs, so pairing has to see all of them.
  capture::Target observed = target;
  if (!plan.calls.empty()) observed.cpus.clear();
  if (plan.assembler != nullptr) {
    ASSIGN_OR_RETURN(observed, plan.assembler->Open(target, requests, rings));
  }
  ASSIGN_OR_RETURN(capture::EventSet events, capture::EventSet::Open(requests, observed, rings));
  return std::make_unique<Source>(std::move(plan), std::move(events), target, watch, own);
}

Source::Source(SourcePlan plan, capture::EventSet events, capture::Target target, Watch& watch,
               const OwnProcesses& own)
    : SourcePlan(std::move(plan)),
      Sink(std::move(events)),
      target_(std::move(target)),
      watch_(watch),
      own_(own) {}

uint64_t Source::ReadRejected() const {
  uint64_t hits = 0;
  for (const capture::EventSet::Member& member : events().members()) {
    if (member.request >= channels.size()) hits += member.event.Read().hits;
  }
  return hits;
}

void Source::Start(Engine& engine) {
  engine.Add(*this);
  watch_.AddListener(*this);
  if (stack_tap != nullptr) stack_tap->Start(engine, events());
  if (assembler != nullptr) assembler->Start(engine, *this);
}

void Source::Stop(Engine& engine) {
  if (assembler != nullptr) assembler->Stop(engine);
  if (stack_tap != nullptr) stack_tap->Stop(engine);
  watch_.RemoveListener(*this);
  engine.Remove(*this);
}

void Source::Connect(Feed& feed, std::vector<uint32_t> outputs) {
  taps_.push_back({&feed, std::move(outputs)});
}

void Source::Disconnect(Feed& feed) {
  std::erase_if(taps_, [&](const Tap& tap) { return tap.feed == &feed; });
}

tracefs::ProbeHit* Decoder::Decode(std::string_view record) {
  auto* tracepoint = std::get_if<tracefs::TracepointDecoder>(&decoder_);
  if (tracepoint == nullptr) return std::get<tracefs::ProbeDecoder>(decoder_).Decode(record);
  hit_.cells = tracepoint->cells();
  return tracepoint->Decode(record) ? &hit_ : nullptr;
}

const tracefs::FormatField* Decoder::DirectField(std::string_view path) const {
  return std::visit([&](const auto& decoder) { return decoder.DirectField(path); }, decoder_);
}

tracefs::ProbeHit* Source::DecodeAhead(const perf::Record& record, uint32_t request,
                                       size_t worker) {
  if (record.type != PERF_RECORD_SAMPLE || request >= channels.size() || assembler) return nullptr;
  if (channels[request].sampler != nullptr) return nullptr;  // there is next to nothing to decode
  std::unique_ptr<Decoder>& decoder = channels[request].decoders[worker];
  if (decoder == nullptr) decoder = channels[request].make_decoder().value_or(nullptr);
  return decoder != nullptr ? decoder->Decode(channels[request].RawOf(record)) : nullptr;
}

void Source::OnRecord(const perf::Record& record, Origin origin, tracefs::ProbeHit* decoded) {
  if (stack_tap != nullptr) stack_tap->OnRecord(record, origin);
  const auto [request, cpu, late] = origin;
  if (assembler != nullptr) {
    channels[request].usage[0].records.Add(1);
    if (!IsRepeat(record, request, cpu)) assembler->OnRecord(record, origin);
    return;
  }
  if (record.type == PERF_RECORD_THROTTLE) [[unlikely]] {
    for (const Tap& tap : taps_) tap.feed->CountThrottled();
  }
  if (record.type != PERF_RECORD_SAMPLE || request >= channels.size()) return;
  Channel& channel = channels[request];
  if (IsRepeat(record, request, cpu) || IsLeftOut(record.pid)) {
    return channel.usage.back().records.Add(1);
  }
  if (channel.sampler != nullptr) return OnSample(record, origin);
  const std::string_view raw = channel.RawOf(record);
  if (auto* hit = decoded != nullptr ? decoded : channel.decoders[0]->Decode(raw)) {
    channel.usage[hit->probe].records.Add(1);
    channel.usage[hit->probe].bytes.Add(raw.size());
    if (!calls.empty() && !(IsEvent(channel.role, record, *hit) && CoversCpu(cpu))) return;
    return Deliver(record, cpu, late, hit->probe, hit->cells);
  }
  if (CostsAnEvent(channel.role)) ReportLost(1, v1::LOSS_STAGE_DECODE);
  OnTasksUnknown(record.time_ns);
}

bool Source::IsEvent(internal::SiteRole role, const perf::Record& record, tracefs::ProbeHit& hit) {
  CallTable& table = calls[hit.probe];
  const std::pair mark(record.tid, hit.probe);
  switch (role) {
    case internal::SITE_ROLE_HIT:
      return looping_.erase(mark) == 0;
    case internal::SITE_ROLE_ENTRY:
      if (looping_.erase(mark) == 0) table.Enter(record.pid, hit, record.time_ns);
      return false;
    case internal::SITE_ROLE_REPEAT:
      looping_.insert(mark);
      return false;
    case internal::SITE_ROLE_NO_REPEAT:
      looping_.erase(mark);
      return false;
    case internal::SITE_ROLE_TAIL_JUMP:
      if (looping_.erase(mark) == 0) table.Jump(record.pid, hit.key, record.time_ns);
      return false;
    case internal::SITE_ROLE_TAIL_RETURN:
      if (!table.HasJumped(record.pid, hit.key)) return false;
      [[fallthrough]];
    default:
      table.Return(record.pid, hit, record.time_ns);
      return true;
  }
}

inline bool Source::IsLeftOut(uint32_t pid) const {
  if (!own_.contains(pid) && (stack_tap == nullptr || !stack_tap->IsWorker(pid))) [[likely]] {
    return false;
  }
  // Whoever names one of ours means it.
  return !target_.with_own && target_.threads.empty() &&
         std::ranges::count(target_.processes, pid, &capture::Task::tid) == 0;
}

bool Source::CoversCpu(uint32_t cpu) const {
  return target_.cpus.empty() || std::ranges::binary_search(target_.cpus, cpu);
}

inline void Source::Deliver(const perf::Record& record, uint32_t cpu, bool late, uint32_t probe,
                            std::span<const event::Cell> cells) {
  const Thread& thread = watch_.Identify(record, cpu);
  if (!target_.uids.empty()) {
    if (!thread.uid) {
      for (const Tap& tap : taps_) tap.feed->CountUndecided();
      return;
    }
    if (!std::ranges::binary_search(target_.uids, *thread.uid)) return;
  }
  const filter::Hit hit{.task = thread.task, .cpu = cpu, .cells = cells};
  const stacks::Capture* stack =
      stack_tap != nullptr ? stack_tap->CaptureOf(record, probe) : nullptr;
  for (const Tap& tap : taps_) {
    tap.feed->Offer(tap.outputs[probe], hit, record.time_ns, thread.task_key, late, stack);
  }
}

bool Source::Wants(const perf::Record& record, uint32_t cpu) const {
  return !IsLeftOut(record.pid) && CoversCpu(cpu);
}

void Source::Emit(const perf::Record& record, Origin origin, std::span<const event::Cell> cells) {
  Deliver(record, origin.cpu, origin.late, 0, cells);
}

void Source::OnSample(const perf::Record& record, Origin origin) {
  Channel& channel = channels[origin.request];
  const std::optional<perf::Sample> sample = perf::ParseSample(record, channel.layout);
  if (!sample) return ReportLost(1, v1::LOSS_STAGE_DECODE);
  channel.usage[0].records.Add(1);
  channel.sampler->Decode(record, *sample, channel.cells);
  if (stack_tap != nullptr) stack_tap->Locate(record, sample->address, channel.cells);
  Deliver(record, origin.cpu, origin.late, 0, channel.cells);
}

void Source::ReportLost(uint64_t count, v1::LossStage stage) {
  if (count == 0) return;
  for (const Tap& tap : taps_) tap.feed->ReportLost(count, stage);
}

void Source::OnGrowth(std::span<const Growth> growth, uint64_t until_ns) {
  uint64_t filtered = 0;
  uint64_t lost_events = 0;
  bool any_lost = false;
  for (const Growth& one : growth) {
    if (one.request >= channels.size()) {
      filtered += one.counts.hits;
      continue;
    }
    channels[one.request].usage.back().records.Add(one.counts.lost);
    any_lost = any_lost || one.counts.lost != 0;
    if (CostsAnEvent(channels[one.request].role) && CoversCpu(one.cpu)) {
      lost_events += one.counts.lost;
    }
  }
  for (const Tap& tap : taps_) tap.feed->CountFiltered(filtered);
  ReportLost(lost_events, v1::LOSS_STAGE_RING);
  if (any_lost && stack_tap != nullptr) stack_tap->OnLoss(until_ns);
  if (any_lost) OnTasksUnknown(until_ns);
}

void Source::OnProcessFork(uint32_t parent_pid, uint32_t child_pid) {
  if (!user_space) return;  // a child starts with a kernel stack of its own
  for (CallTable& table : calls) table.CopyProcess(parent_pid, child_pid);
}

void Source::OnThreadExit(uint32_t tid) {
  ForgetThread(tid);
  for (uint32_t probe = 0; probe < calls.size() && !looping_.empty(); ++probe) {
    looping_.erase(std::pair(tid, probe));
  }
}

void Source::OnProgramEnd(uint32_t pid) {
  if (!user_space) return;  // kernel functions go on running through an exec
  for (CallTable& table : calls) table.EraseProcess(pid);
}

void Source::OnTasksUnknown(uint64_t until_ns) {
  if (assembler != nullptr) assembler->OnLoss(until_ns);
  looping_.clear();
  uint64_t abandoned = 0;
  for (CallTable& table : calls) abandoned += table.Distrust(until_ns);
  ReportLost(abandoned, v1::LOSS_STAGE_RING);
}

}  // namespace tracerd::pipeline
