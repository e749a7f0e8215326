#include <gmock/gmock.h>

#include <memory>
#include <numeric>

#include "daemon/pipeline/merger.h"
#include "tests/unit/pipeline/fake_ring.h"
#include "tests/unit/seeded.h"

namespace tracerd::pipeline {
namespace {

std::string Consume(perf::RingCursor cursor) {
  std::string bytes(cursor.Available(), '\0');
  cursor.Consume(bytes);
  return bytes;
}

TEST(RingCursor, GivesEveryByteOnceWhereverTheRingWraps) {
  Seeded random;
  // The second start makes the counters themselves wrap.
  for (const uint64_t start : {uint64_t{0}, UINT64_MAX - 1000}) {
    FakeRing ring(256, start);
    std::string written;
    std::string read;
    for (int step = 0; step < 20'000; ++step) {
      const std::string bytes = random.Text("abcdefgh", 100);
      if (ring.Write(bytes)) written += bytes;
      if (random.Below(3) == 0) read += Consume(ring.cursor());
    }
    EXPECT_EQ(read + Consume(ring.cursor()), written);
  }
}

TEST(Record, ReadsASampleThatWasSplitAcrossTheEnd) {
  for (uint64_t start = 0; start < 128; start += 8) {
    FakeRing ring(128, start);
    ASSERT_TRUE(ring.WriteSample(99, 1234, "twelve bytes"));
    const std::string bytes = Consume(ring.cursor());
    perf::Record record;
    ASSERT_TRUE(perf::ParseRecord(bytes, record));
    EXPECT_THAT(record, testing::FieldsAre(PERF_RECORD_SAMPLE, 0, 56, 99, 1234, 6, 7,
                                           "twelve bytes", testing::EndsWith("twelve bytes")));
  }
}

TEST(Record, NeverPointsOutsideDamagedInput) {
  Seeded random;
  FakeRing ring(256);
  ring.WriteSample(1, 2, "some raw data");
  const std::string whole = Consume(ring.cursor());
  int parsed = 0;
  for (int round = 0; round < 20'000; ++round) {
    const std::string bytes = random.Damage(whole);
    perf::Record record;
    if (!perf::ParseRecord(bytes, record)) continue;
    ++parsed;
    ASSERT_LE(record.size, bytes.size());
    ASSERT_GE(record.body.data(), bytes.data());
    ASSERT_LE(record.body.data() + record.body.size(), bytes.data() + record.size);
  }
  EXPECT_GT(parsed, 0);
}

TEST(Merger, EmitsEveryRecordOnceAndInTimeOrder) {
  Seeded random;
  for (const uint32_t cpus : {1, 2, 7, 64}) {
    std::vector<std::unique_ptr<FakeRing>> rings(cpus);
    for (auto& ring : rings) ring = std::make_unique<FakeRing>(1 << 16);
    Merger merger;
    std::vector<uint64_t> times;
    uint64_t now = 0;
    const auto pass = [&](uint64_t until_ns) {
      for (uint32_t cpu = 0; cpu < cpus; ++cpu) {
        perf::RingCursor cursor = rings[cpu]->cursor();
        merger.AddCpu(cpu);
        ASSERT_FALSE(merger.Drain(cpu, cursor));
      }
      merger.Emit(until_ns, SIZE_MAX, [&](Merger::Ref ref) {
        perf::Record record;
        ASSERT_TRUE(perf::ParseRecord(ref.bytes, record));
        ASSERT_EQ(record.event_id, ref.cpu);
        ASSERT_LE(record.time_ns, until_ns);
        times.push_back(record.time_ns);
      });
    };
    for (int round = 0; round < 200; ++round) {
      for (uint64_t pairs = random.Below(40); pairs > 0; --pairs, now += 2) {
        const uint32_t cpu = random.Below(cpus);
        const uint64_t inverted = random.Below(2);  // as when an interrupt nests
        rings[cpu]->WriteSample(cpu, now + inverted, random.Text("x", 200));
        rings[cpu]->WriteSample(cpu, now + 1 - inverted);
      }
      if (now > 30) pass(now - 1 - random.Below(30));
    }
    pass(UINT64_MAX);
    std::vector<uint64_t> expected(now);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(times, expected);
    EXPECT_FALSE(merger.HasNarrowRecords());
  }
}

TEST(Merger, FreesTheRoomOfABacklogAndKeepsWhatWaits) {
  FakeRing ring(1 << 22);
  perf::RingCursor cursor = ring.cursor();
  Merger merger;
  merger.AddCpu(0);
  uint64_t written = 0, emitted = 0;
  const auto emit = [&](uint64_t until_ns) {
    merger.Emit(until_ns, SIZE_MAX, [&](Merger::Ref ref) {
      perf::Record record;
      ASSERT_TRUE(perf::ParseRecord(ref.bytes, record));
      ASSERT_EQ(record.time_ns, ++emitted);
    });
  };
  const auto pass = [&](int records) {
    for (int i = 0; i < records; ++i) EXPECT_TRUE(ring.WriteSample(1, ++written));
    EXPECT_FALSE(merger.Drain(0, cursor));
    emit(written - 5);
    merger.Shrink();
    return merger.CapacityBytes();
  };
  // After the backlog the ring trickles, and the next time it falls silent.
  for (const int later : {10, 0}) {
    const size_t full = pass(50'000);
    EXPECT_GT(full, 50'000U * 48);
    EXPECT_GE(pass(20'000), full);
    EXPECT_LT(pass(later), 2048U);
  }
  emit(written);
  EXPECT_EQ(emitted, written);
}

TEST(Merger, SuspectsALossAfterTheLastRecordOfAFullRing) {
  FakeRing ring(1 << 15);
  uint64_t time_ns = 1;
  while (ring.WriteSample(1, time_ns)) ++time_ns;
  perf::RingCursor cursor = ring.cursor();
  Merger merger;
  merger.AddCpu(0);
  EXPECT_EQ(merger.Drain(0, cursor), time_ns - 1);
}

}  // namespace
}  // namespace tracerd::pipeline
