#include "lib/tracefs/tracepoint.h"

#include <gmock/gmock.h>

#include "tests/unit/seeded.h"

namespace tracerd::tracefs {
namespace {

using namespace std::string_view_literals;

constexpr char kFile[] =
    "name: example\nID: 9\nformat:\n"
    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
    "\tfield:short delta;\toffset:2;\tsize:2;\tsigned:1;\n"
    "\tfield:char name[4];\toffset:4;\tsize:4;\tsigned:1;\n"
    "\tfield:__data_loc char[] path;\toffset:8;\tsize:4;\tsigned:1;\n"
    "\tfield:__rel_loc u16[] ids;\toffset:12;\tsize:4;\tsigned:0;\n"
    "\tfield:unsigned int flags;\toffset:16;\tsize:4;\tsigned:0;\n\n"
    R"(print fmt: "%s", __print_flags(REC->flags, "|", { 1, "READ" }, { (1 << 3), "SYNC" }))"
    "\n";

constexpr std::string_view kRecord =
    "\x09\0\xfe\xff"
    "full"
    "\x14\0\x04\0"
    "\x08\0\x04\0"
    "\x09\0\0\0"
    "abc\0"
    "\x01\0\x02\0"sv;

TEST(Tracepoint, DecodesEachKindOfField) {
  TracepointDecoder decoder(ParseFormat(kFile).value());
  ASSERT_TRUE(decoder.Decode(kRecord));
  const auto cells = decoder.cells();
  EXPECT_EQ(static_cast<int64_t>(cells[0].bits), -2);
  EXPECT_EQ(cells[1].bytes, "full");
  EXPECT_EQ(cells[2].bytes, "abc");
  EXPECT_EQ(cells[3].bytes, "\x01\0\x02\0"sv);
  EXPECT_EQ(cells[4].bits, 9U);
}

TEST(Tracepoint, TakesTheNamesOfFlagsFromThePrintFormat) {
  const Format format = ParseFormat(kFile).value();
  event::Fields fields = TracepointFields(format);
  AddDisplayHints(format, fields);
  const v1::Type& flags = fields[4].type();
  EXPECT_EQ(flags.display(), v1::DISPLAY_FLAGS);
  ASSERT_EQ(flags.names_size(), 2);
  EXPECT_EQ(flags.names(1).name(), "SYNC");
  EXPECT_EQ(flags.names(1).value(), 8);
}

TEST(Tracepoint, NeverPointsOutsideADamagedRecord) {
  Seeded random;
  TracepointDecoder decoder(ParseFormat(kFile).value());
  int refused = 0;
  for (int round = 0; round < 20'000; ++round) {
    const std::string record = random.Damage(std::string(kRecord));
    if (!decoder.Decode(record)) {
      ++refused;
      continue;
    }
    for (const event::Cell& cell : decoder.cells().subspan(1, 3)) {
      ASSERT_GE(cell.bytes.data(), record.data());
      ASSERT_LE(cell.bytes.data() + cell.bytes.size(), record.data() + record.size());
    }
  }
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace tracerd::tracefs
