#include "lib/plan/span.h"

#include <gtest/gtest.h>

#include "lib/event/schema.h"
#include "lib/plan/operations.h"

namespace tracerd::plan {
namespace {

using namespace std::string_view_literals;
using State = Text::State;

std::string Outcome(const SpanInput& input) {
  const event::Cell cell = ReadSpan(input);
  if (cell.missing()) return "<" + std::string(event::MissingReasonName(cell.status)) + ">";
  return std::string(cell.bytes) + (cell.status == event::kTruncated ? "..." : "");
}

SpanInput Bounded(uint64_t address, std::string_view block) {
  return {
      .address = address, .terminated = true, .block = block, .check = internal::FAULT_CHECK_ZEROS};
}

TEST(Span, OfZerosCouldBeAFault) {
  EXPECT_EQ(Outcome(Bounded(0x5000, "ab\0d"sv)), "ab");
  EXPECT_EQ(Outcome(Bounded(0x5000, "\0bcd"sv)), "");
  EXPECT_EQ(Outcome(Bounded(0x5000, "abcd"sv)), "abcd...");
  EXPECT_EQ(Outcome(Bounded(0x5000, "\0\0\0\0"sv)), "<empty_or_unreadable>");
  EXPECT_EQ(Outcome(Bounded(0x5ffe, "ab\0\0"sv)), "ab...");
}

TEST(Span, InTheKernelEndsWhereItsWitnessesDo) {
  SpanInput input{.address = 0xffff888000000ff8,
                  .length = 16,
                  .kernel = true,
                  .block = "12345678stalest!",
                  .check = internal::FAULT_CHECK_WITNESSES};
  EXPECT_EQ(Outcome(input), "<unreadable>");
  input.first_page_read = true;
  EXPECT_EQ(Outcome(input), "12345678...");
  input.last_page_read = true;
  EXPECT_EQ(Outcome(input), "12345678stalest!");
}

TEST(Span, FallsBackOnItsBlockWhenItsTextHadNoRoom) {
  Text text{"", State::kWhole};
  SpanInput input = Bounded(0x5000, "abcd");
  input.text = &text;
  EXPECT_EQ(Outcome(input), "");
  text = {"ab", State::kCut};
  EXPECT_EQ(Outcome(input), "abcd...");
  text = {"abcdef", State::kCut};
  EXPECT_EQ(Outcome(input), "abcdef...");
  text = {"", State::kNoRoom};
  EXPECT_EQ(Outcome(input), "abcd...");
  text = {"", State::kFault};
  input.block = "\0\0\0\0"sv;
  EXPECT_EQ(Outcome(input), "<unreadable>");
}

TEST(Pointer, ThatCannotBeAnAddressIsMissing) {
  EXPECT_EQ(CheckPointer(0, false).missing, v1::MISSING_REASON_NULL_POINTER);
  for (const uint64_t bad : {uint64_t{16}, uint64_t{0xdead000000000100}, -uint64_t{22}}) {
    EXPECT_EQ(CheckPointer(bad, true).missing, v1::MISSING_REASON_UNREADABLE) << bad;
  }
  EXPECT_EQ(CheckPointer(0xffff888000001000, true).missing, 0);
  EXPECT_EQ(CheckPointer(0xffff888000001000, false).missing, v1::MISSING_REASON_UNREADABLE);
}

}  // namespace
}  // namespace tracerd::plan
