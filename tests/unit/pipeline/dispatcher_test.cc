#include "daemon/pipeline/dispatcher.h"

#include <gmock/gmock.h>

#include <array>
#include <memory>

#include "lib/base/clock.h"
#include "tests/unit/pipeline/fake_ring.h"
#include "tests/unit/seeded.h"

namespace tracerd::pipeline {
namespace {

// Decodes a record to its time as text, in a buffer that the worker's next record overwrites.
class Collector : public Handler {
 public:
  tracefs::ProbeHit* DecodeAhead(const perf::Record& record, uint32_t /*request*/,
                                 size_t worker) override {
    Scratch& scratch = scratches_[worker];
    scratch.text = std::to_string(record.time_ns);
    scratch.cells = {{{.bytes = scratch.text}, {.bytes = record.body}}};
    scratch.hit.cells = scratch.cells;
    return &scratch.hit;
  }

  void OnRecord(const perf::Record& record, Origin origin, tracefs::ProbeHit* decoded) override {
    ASSERT_EQ(record.time_ns, ++handled);
    ASSERT_EQ(origin.request, origin.cpu);
    if (decoded == nullptr) return;
    ASSERT_EQ(decoded->cells[0].bytes, std::to_string(record.time_ns));
    ASSERT_EQ(decoded->cells[1].bytes, record.body);
    ++decoded_ahead;
  }

  uint64_t handled = 0;
  uint64_t decoded_ahead = 0;

 private:
  struct Scratch {
    std::string text;
    std::array<event::Cell, 2> cells;
    tracefs::ProbeHit hit;
  };
  std::array<Scratch, kMaxWorkers> scratches_;
};

TEST(Dispatcher, TakesMoreThreadsWhileBehindAndKeepsTheOrder) {
  constexpr uint32_t kCpus = 5;
  Seeded random;
  Collector collector;
  Dispatcher dispatcher(4);
  std::vector<std::unique_ptr<FakeRing>> rings;
  std::vector<perf::RingCursor> cursors;
  std::vector<RingToDrain> drains;
  cursors.reserve(kCpus);
  for (uint32_t cpu = 0; cpu < kCpus; ++cpu) {
    rings.push_back(std::make_unique<FakeRing>(1 << 19));
    drains.push_back({cpu, &cursors.emplace_back(rings.back()->cursor())});
    dispatcher.AddRoute(100 + cpu, collector, cpu);
  }
  uint64_t written = 0;
  const auto pass = [&](int records, uint64_t now_s) {
    for (int i = 0; i < records; ++i) {
      const uint32_t cpu = random.Below(kCpus);
      EXPECT_TRUE(rings[cpu]->WriteSample(100 + cpu, ++written, random.Text("abc", 20)));
    }
    dispatcher.Drain(drains, now_s * kNsPerSecond);
    dispatcher.Emit(written - 10);
    return dispatcher.workers();
  };
  EXPECT_EQ(pass(1000, 1), 1U);
  EXPECT_EQ(collector.decoded_ahead, 0U);
  EXPECT_EQ(pass(30'000, 1), 2U);
  EXPECT_EQ(pass(30'000, 1), 4U);
  EXPECT_EQ(pass(30'000, 1), 4U);
  EXPECT_EQ(collector.decoded_ahead, 90'000U);
  const size_t busy_bytes = dispatcher.merger().CapacityBytes();
  EXPECT_EQ(pass(1000, 100), 2U);
  EXPECT_EQ(pass(1000, 200), 1U);
  EXPECT_LT(dispatcher.merger().CapacityBytes(), busy_bytes / 10);
  dispatcher.Emit(written);
  EXPECT_EQ(collector.handled, written);
}

}  // namespace
}  // namespace tracerd::pipeline
