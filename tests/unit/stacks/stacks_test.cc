// The parts of stacks whose rare cases real programs do not reach on demand.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "daemon/stacks/address_space.h"
#include "daemon/stacks/piece_cache.h"
#include "daemon/stacks/twin_store.h"
#include "lib/event/stack_table.h"
#include "lib/symbols/stacks/jit_names.h"
#include "tests/unit/pipeline/fake_ring.h"
#include "tests/unit/seeded.h"

namespace tracerd::stacks {
namespace {

constexpr uint64_t kTwinId = 5;
constexpr uint32_t kTid = 7;

// Its only frame is `mark`, and its raw data is "data".
std::string TwinRecord(uint64_t time_ns, uint64_t mark, uint64_t id = kTwinId) {
  const uint64_t raw = uint64_t{Load<uint32_t>("data")} << 32 | 4;
  const std::vector<uint64_t> words = {
      id, uint64_t{kTid} << 32, time_ns, 0, 1, 2, PERF_CONTEXT_KERNEL, mark, raw, 0, 0};
  const size_t bytes = words.size() * sizeof(uint64_t);
  const perf_event_header header{PERF_RECORD_SAMPLE, 0, static_cast<uint16_t>(bytes + 8)};
  return std::string(reinterpret_cast<const char*>(&header), sizeof header)
      .append(reinterpret_cast<const char*>(words.data()), bytes);
}

class TwinStoreTest : public testing::Test {
 protected:
  void Write(const std::vector<std::string>& records) {
    for (const std::string& record : records) ASSERT_TRUE(ring_.Write(record));
    perf::RingCursor cursor = ring_.cursor();
    store_.Drain(0, cursor);
    EXPECT_EQ(cursor.Available(), 0U);
  }

  // The mark of the twin, or 0.
  uint64_t Take(TwinKey key) {
    key.twin_id = kTwinId;
    key.tid = kTid;
    if (key.raw.empty()) key.raw = "data";
    const auto stack = store_.Take(key);
    return stack != nullptr ? stack->kernel.at(0) : 0;
  }

  pipeline::FakeRing ring_{1024, 1000};  // so that the first record wraps
  TwinStore store_;
};

TEST_F(TwinStoreTest, AnEventWhoseTwinWasLostTakesNoOther) {
  Write({TwinRecord(10, 1), TwinRecord(11, 9, kTwinId + 1), TwinRecord(30, 3)});
  EXPECT_EQ(Take({.time_ns = 12}), 1U);
  EXPECT_EQ(Take({.time_ns = 22}), 0U);
  EXPECT_EQ(Take({.time_ns = 31, .raw = "else"}), 0U);
  EXPECT_EQ(Take({.time_ns = 32, .after_ns = 30}), 0U);
  EXPECT_EQ(Take({.time_ns = 32}), 3U);
}

TEST_F(TwinStoreTest, ATwinOutlastsAStallOfItsCpuBeforeTheEvent) {
  constexpr uint64_t kResumedNs = 50'000'000;
  Write({TwinRecord(10, 1)});
  for (uint64_t later = 1; later <= 100; ++later) Write({TwinRecord(kResumedNs + later, 2)});
  store_.Expire(kResumedNs - 1);
  EXPECT_EQ(Take({.time_ns = kResumedNs}), 1U);
}

std::string Joined(const std::vector<Piece>& pieces) {
  std::string bytes;
  for (const Piece& piece : pieces) bytes += *piece;
  return bytes;
}

TEST(PieceCacheTest, OnlyWhatHasChangedIsCopied) {
  constexpr uint64_t kTop = 1 << 20;
  std::string stack(8 * kPieceBytes, 'a');
  PieceCache cache;
  const std::vector<Piece> first = cache.Cut(kTop - stack.size(), stack);
  stack.erase(0, kPieceBytes + 8);
  stack[stack.size() - kPieceBytes - 1] = 'b';
  const std::vector<Piece> second = cache.Cut(kTop - stack.size(), stack);
  EXPECT_EQ(Joined(first), std::string(8 * kPieceBytes, 'a'));
  EXPECT_EQ(Joined(second), stack);
  EXPECT_THAT(second, testing::ElementsAre(testing::Ne(first[1]), first[2], first[3], first[4],
                                           first[5], testing::Ne(first[6]), first[7]));
}

TEST(PieceCacheTest, PiecesAddUpToTheirStack) {
  Seeded random;
  PieceCache cache;
  std::string memory(20 * kPieceBytes, '\0');
  for (int round = 0; round < 2000; ++round) {
    memory[random.Below(memory.size())]++;
    const size_t start = random.Below(memory.size());
    const std::string stack = memory.substr(start, random.Below(memory.size()));
    ASSERT_EQ(Joined(cache.Cut((random.Below(3) << 40) + start, stack)), stack);
  }
}

TEST(MappingsTest, TheLastMappingOfEachAddressCounts) {
  constexpr uint64_t kAddresses = 64;
  Seeded random;
  Mappings mappings;
  std::array<uint64_t, kAddresses> offsets{};
  for (uint64_t round = 1; round <= 1000; ++round) {
    const uint64_t start = random.Below(kAddresses);
    const uint64_t end = start + 1 + random.Below(std::min<uint64_t>(kAddresses - start, 12));
    mappings.Add({start, end, 100 * round});
    for (uint64_t at = start; at < end; ++at) offsets[at] = 100 * round + at - start;
    for (uint64_t at = 0; at < kAddresses; ++at) {
      const Mapping* found = mappings.Find(at);
      ASSERT_EQ(found != nullptr ? found->offset + at - found->start : 0, offsets[at]);
    }
  }
}

TEST(JitNamesTest, LaterLinesWinAndBadOnesAreIgnored) {
  symbols::JitNames names;
  for (const char* line : {"100 20 old", "0x110 0x20 new one", "200 10 kept", "", "zz 1 bad", "300",
                           "200 0 empty", "ffffffffffffffff 2 wraps"}) {
    names.AddLine(line);
  }
  EXPECT_EQ(names.At(0x100), "");
  EXPECT_EQ(names.At(0x12f), "new one");
  EXPECT_EQ(names.At(0x130), "");
  EXPECT_EQ(names.At(0x200), "kept");
  EXPECT_EQ(names.size(), 2U);
}

v1::StackTable ThreeEvents() {
  event::StackTableBuilder builder;
  for (const std::string& function : {std::string("first"), std::string(5000, 'x')}) {
    v1::PackedFrame frame;
    frame.set_function(builder.AddName(function));
    builder.AddEvent(builder.AddStack(std::array{builder.AddFrame(frame)}, v1::STACK_CUT_SIZE));
  }
  builder.AddEvent(event::kNoStack);
  return std::move(builder).Finish();
}

TEST(StackTableTest, ASelectionHasOnlyItsOwnNames) {
  const v1::StackTable part = event::SelectStacks(ThreeEvents(), std::array<uint32_t, 2>{1, 2});
  ASSERT_TRUE(event::IsSound(part, 2));
  EXPECT_THAT(part.names(), testing::ElementsAre("", std::string(1021, 'x') + "..."));
  EXPECT_EQ(event::UnpackStack(part, event::StackIndexOf(part, 0)).cut(), v1::STACK_CUT_SIZE);
  EXPECT_EQ(event::StackIndexOf(part, 1), event::kNoStack);
}

TEST(StackTableTest, EveryIndexIsChecked) {
  const auto is_sound_after = [](const auto& damage) {
    v1::StackTable table = ThreeEvents();
    damage(table);
    return event::IsSound(table, 3);
  };
  EXPECT_TRUE(is_sound_after([](v1::StackTable&) {}));
  EXPECT_FALSE(is_sound_after([](auto& table) { table.mutable_stack_index()->pop_back(); }));
  EXPECT_FALSE(is_sound_after([](auto& table) { table.mutable_stacks()->RemoveLast(); }));
  EXPECT_FALSE(is_sound_after([](auto& table) { table.mutable_frames()->RemoveLast(); }));
  EXPECT_FALSE(is_sound_after([](auto& table) { table.mutable_names()->RemoveLast(); }));
  EXPECT_FALSE(is_sound_after([](auto& table) { table.mutable_names(2)->push_back('x'); }));
  EXPECT_FALSE(is_sound_after([](auto& table) {
    table.mutable_stacks(0)->mutable_frames()->Resize(event::kMaxStackFrames + 1, 0);
  }));
}

}  // namespace
}  // namespace tracerd::stacks
