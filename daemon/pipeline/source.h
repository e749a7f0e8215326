// Turns the records of one tracepoint, or of the probes that were defined together, into hits. Each
// record is decoded once, however many feeds take it.

#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "daemon/counters/sampler.h"
#include "daemon/pipeline/assembler.h"
#include "daemon/pipeline/call_table.h"
#include "daemon/pipeline/feed.h"
#include "daemon/pipeline/stack_tap.h"
#include "daemon/pipeline/watch.h"
#include "lib/tracefs/probe_decoder.h"
#include "lib/tracefs/tracepoint.h"

namespace tracerd::pipeline {

// Decodes a tracepoint as if it were the only probe of a source.
class alignas(64) Decoder {
 public:
  explicit Decoder(tracefs::TracepointDecoder decoder) : decoder_(std::move(decoder)) {}
  explicit Decoder(tracefs::ProbeDecoder decoder) : decoder_(std::move(decoder)) {}

  tracefs::ProbeHit* Decode(std::string_view record);
  const tracefs::FormatField* DirectField(std::string_view path) const;

 private:
  std::variant<tracefs::TracepointDecoder, tracefs::ProbeDecoder> decoder_;
  tracefs::ProbeHit hit_;
};

// Written by the engine's thread alone, and read by any.
class Meter {
 public:
  void Add(uint64_t count) { count_.store(Read() + count, std::memory_order_relaxed); }
  uint64_t Read() const { return count_.load(std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> count_ = 0;
};

// What the kernel has done for one probe's sites in one channel.
struct Usage {
  Meter records;
  Meter bytes;
};

// Whether each record of this role stands for one event.
bool CostsAnEvent(internal::SiteRole role);

// One tracefs event of a source, or its counter event.
struct Channel {
  uint32_t event_id = 0;
  internal::SiteRole role = internal::SITE_ROLE_HIT;
  std::string kernel_filter;
  // One for each probe of the source, and a last for records that were lost or not decoded.
  std::vector<Usage> usage;
  // One for each worker. All but the first are made when that worker first needs one.
  std::array<std::unique_ptr<Decoder>, kMaxWorkers> decoders;
  std::function<absl::StatusOr<std::unique_ptr<Decoder>>()> make_decoder;
  // A counter event has these instead of an id and decoders.
  std::shared_ptr<const counters::Sampler> sampler;
  std::vector<event::Cell> cells;
  perf::SampleLayout layout;  // set by Source::Open()

  // A record that holds its own stack has that before its raw data.
  std::string_view RawOf(const perf::Record& record) const {
    if ((layout.sample_type & PERF_SAMPLE_CALLCHAIN) == 0) [[likely]] {
      return record.body;
    }
    return perf::ParseSample(record, layout).value_or(perf::Sample()).raw;
  }
};

struct SourcePlan {
  std::vector<Channel> channels;
  std::vector<CallTable> calls;  // one for each probe, where any channel has another role than HIT
  bool user_space = false;
  // The definitions that the channels name. It is dropped after the perf events are closed.
  std::shared_ptr<const void> definitions;
  std::unique_ptr<Assembler> assembler;  // with one, the channels have no decoders
  std::optional<StackPlan> stack_plan;
  std::unique_ptr<StackTap> stack_tap;  // made of that before the source is opened
};

// The processes whose hits are left out, because delivering a hit makes them cause more.
using OwnProcesses = absl::flat_hash_set<uint32_t>;

class Source final : private SourcePlan,
                     public Sink,
                     private TaskListener,
                     private Assembler::Owner {
 public:
  // `watch` and `own` must outlast the source's time in the engine.
  static absl::StatusOr<std::unique_ptr<Source>> Open(SourcePlan plan,
                                                      const capture::Target& target, Watch& watch,
                                                      const OwnProcesses& own,
                                                      const kernel::Features& features,
                                                      capture::Rings& rings);

  Source(SourcePlan plan, capture::EventSet events, capture::Target target, Watch& watch,
         const OwnProcesses& own);

  // These two are for any thread.

  const std::vector<Usage>& usage(size_t channel) const { return channels[channel].usage; }

  // The hits that the kernel's filters have rejected. Reads a counter for each CPU and thread.
  uint64_t ReadRejected() const;

  // For the thread that opened it, after Start().
  void Prime() {
    if (assembler != nullptr) assembler->Prime();
  }

  // The rest is for the engine's thread.

  void Start(Engine& engine);
  void Stop(Engine& engine);

  // `outputs` says which of the feed's outputs takes each probe.
  void Connect(Feed& feed, std::vector<uint32_t> outputs);
  void Disconnect(Feed& feed);

  void OnRecord(const perf::Record& record, Origin origin, tracefs::ProbeHit* decoded) override;
  tracefs::ProbeHit* DecodeAhead(const perf::Record& record, uint32_t request,
                                 size_t worker) override;
  void OnGrowth(std::span<const Growth> growth, uint64_t until_ns) override;

 private:
  struct Tap {
    Feed* feed;
    std::vector<uint32_t> outputs;
  };

  void OnProcessFork(uint32_t parent_pid, uint32_t child_pid) override;
  void OnThreadExit(uint32_t tid) override;
  void OnProgramEnd(uint32_t pid) override;
  void OnTasksUnknown(uint64_t until_ns) override;

  bool Wants(const perf::Record& record, uint32_t cpu) const override;
  void Emit(const perf::Record& record, Origin origin, std::span<const event::Cell> cells) override;

  void OnSample(const perf::Record& record, Origin origin);
  bool IsEvent(internal::SiteRole role, const perf::Record& record, tracefs::ProbeHit& hit);
  bool IsLeftOut(uint32_t pid) const;
  bool CoversCpu(uint32_t cpu) const;
  void Deliver(const perf::Record& record, uint32_t cpu, bool late, uint32_t probe,
               std::span<const event::Cell> cells);
  void ReportLost(uint64_t count, v1::LossStage stage);

  const capture::Target target_;
  Watch& watch_;
  const OwnProcesses& own_;
  std::vector<Tap> taps_;
  absl::flat_hash_set<std::pair<uint32_t, uint32_t>> looping_;  // thread and probe
};

}  // namespace tracerd::pipeline
