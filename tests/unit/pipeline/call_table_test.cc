#include "daemon/pipeline/call_table.h"

#include <gmock/gmock.h>

#include <array>

namespace tracerd::pipeline {
namespace {

class CallTableTest : public testing::Test {
 protected:
  void Enter(uint32_t pid, uint64_t frame, const std::string& argument, uint64_t time_ns) {
    std::array<event::Cell, 2> cells = {{{.bytes = argument}}};
    table_.Enter(pid, {.cells = cells, .key = {.frame = frame}}, time_ns);
  }

  // "ARGUMENT DURATION", or "unseen".
  std::string Return(uint32_t pid, uint64_t frame, uint64_t time_ns) {
    std::array<event::Cell, 2> cells;
    tracefs::ProbeHit hit{.cells = cells, .key = {.frame = frame}};
    table_.Return(pid, hit, time_ns);
    if (cells[0].status == v1::MISSING_REASON_ENTRY_NOT_SEEN && cells[1].missing()) return "unseen";
    return std::string(cells[0].bytes) + " " + std::to_string(cells[1].bits);
  }

  CallTable table_{{internal::FIELD_ORIGIN_ENTRY, internal::FIELD_ORIGIN_DURATION}};
};

TEST_F(CallTableTest, AnAbandonedFrameDoesNotShiftThePairs) {
  Enter(1, 900, "outer", 10);
  Enter(1, 800, "left by longjmp", 20);
  Enter(1, 800, "inner", 30);
  EXPECT_EQ(Return(1, 800, 35), "inner 5");
  EXPECT_EQ(Return(1, 900, 50), "outer 40");
  EXPECT_EQ(Return(1, 900, 60), "unseen");
}

TEST_F(CallTableTest, BothSidesOfAForkReturn) {
  Enter(1, 900, "forks", 10);
  table_.CopyProcess(1, 2);
  EXPECT_EQ(Return(1, 900, 20), "forks 10");
  EXPECT_EQ(Return(2, 900, 30), "forks 20");
}

TEST_F(CallTableTest, NoEntryFromBeforeTheEndOfALossIsUsed) {
  Enter(1, 900, "before", 10);
  table_.Distrust(50);
  Enter(1, 800, "during", 40);
  Enter(1, 700, "after", 60);
  EXPECT_EQ(Return(1, 700, 70), "after 10");
  EXPECT_EQ(Return(1, 800, 80), "unseen");
  EXPECT_EQ(Return(1, 900, 90), "unseen");
}

TEST_F(CallTableTest, TheOldestCallsGoWhenTheTableIsFull) {
  for (uint64_t i = 1; i <= kMaxOpenCalls + 1; ++i) Enter(1, i, "x", i);
  EXPECT_EQ(Return(1, 1, kMaxOpenCalls + 2), "unseen");
  EXPECT_EQ(Return(1, kMaxOpenCalls, kMaxOpenCalls + 2), "x 2");
}

}  // namespace
}  // namespace tracerd::pipeline
