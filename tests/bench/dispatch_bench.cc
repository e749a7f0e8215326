// The dispatcher on synthetic rings, for more CPUs than the machine has.

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <memory>
#include <random>

#include "daemon/pipeline/source.h"
#include "lib/base/clock.h"
#include "tests/unit/pipeline/fake_ring.h"

namespace tracerd::pipeline {
namespace {

// Adds up the last field of each record.
class Adder : public Handler {
 public:
  explicit Adder(uint32_t fields) {
    tracefs::Format format;
    for (uint32_t i = 0; i < fields; ++i) {
      format.fields.push_back({.name = fmt::format("f{}", i),
                               .type = "short",
                               .offset = 2 * i,
                               .size = 2,
                               .is_signed = true});
    }
    for (size_t i = 0; i < kMaxWorkers; ++i)
      decoders_.emplace_back(tracefs::TracepointDecoder(format));
  }

  tracefs::ProbeHit* DecodeAhead(const perf::Record& record, uint32_t /*request*/,
                                 size_t worker) override {
    return decoders_[worker].Decode(record.body);
  }

  void OnRecord(const perf::Record& record, Origin origin, tracefs::ProbeHit* decoded) override {
    sum += (decoded != nullptr ? decoded : DecodeAhead(record, 0, 0))->cells.back().bits;
    late += origin.late ? 1 : 0;
  }

  uint64_t sum = 0;
  uint64_t late = 0;

 private:
  std::vector<Decoder> decoders_;
};

// Each record goes to a random ring, which is the worst case for merging.
void Run(benchmark::State& state, uint32_t cpus, uint32_t fields, size_t workers) {
  constexpr size_t kTotalBytes = size_t{16} << 20;
  const std::string raw(2 * size_t{fields}, '\1');
  const size_t records = kTotalBytes * 5 / 8 / (raw.size() + 52);
  Adder adder(fields);
  Dispatcher dispatcher(workers);
  std::vector<std::unique_ptr<FakeRing>> rings;
  std::vector<perf::RingCursor> cursors;
  std::vector<RingToDrain> drains;
  cursors.reserve(cpus);
  for (uint32_t cpu = 0; cpu < cpus; ++cpu) {
    rings.push_back(std::make_unique<FakeRing>(kTotalBytes / cpus));
    drains.push_back({cpu, &cursors.emplace_back(rings.back()->cursor())});
    dispatcher.AddRoute(cpu + 1, adder, 0);
  }
  std::mt19937 random(cpus);
  uint64_t written = 0;
  while (state.KeepRunning()) {
    for (size_t i = 0; i < records; ++i) {
      const uint32_t cpu = random() % cpus;
      written += rings[cpu]->WriteSample(cpu + 1, written + 1, raw) ? 1 : 0;
    }
    const uint64_t start_ns = MonotonicNs();
    dispatcher.Drain(drains, 0);
    dispatcher.Emit(written);
    state.SetIterationTime(static_cast<double>(MonotonicNs() - start_ns) / kNsPerSecond);
  }
  if (adder.sum != written * 0x101 || adder.late != 0) state.SkipWithError("records went astray");
  state.SetItemsProcessed(static_cast<int64_t>(written));
}

void Merge(benchmark::State& state) { Run(state, state.range(0), 1, 1); }
BENCHMARK(Merge)->RangeMultiplier(2)->Range(2, 512)->UseManualTime();

void Decode(benchmark::State& state) { Run(state, 8, 64, state.range(0)); }
BENCHMARK(Decode)->Arg(1)->Arg(2)->UseManualTime();

}  // namespace
}  // namespace tracerd::pipeline
