#include "lib/base/bytes.h"

#include <gtest/gtest.h>

#include "tests/unit/seeded.h"

namespace tracerd {
namespace {

using std::string_view_literals::operator""sv;

TEST(Bytes, LoadsLittleEndianAtAnyAlignment) {
  const char* data = "\x00\x01\x02\x03\x04\x05\x06\x07\x88";
  EXPECT_EQ(LoadUnsigned(data + 1, 1), 0x01u);
  EXPECT_EQ(LoadUnsigned(data + 1, 2), 0x0201u);
  EXPECT_EQ(LoadUnsigned(data + 1, 4), 0x04030201u);
  EXPECT_EQ(LoadUnsigned(data + 1, 8), 0x8807060504030201u);
}

TEST(Bytes, SignExtendsFromTheGivenBitAndIgnoresHigherOnes) {
  EXPECT_EQ(SignExtend(1, 1), -1);
  EXPECT_EQ(SignExtend(0xff7f, 8), 127);
  EXPECT_EQ(SignExtend(0x80, 8), -128);
  EXPECT_EQ(SignExtend(uint64_t{1} << 63, 64), INT64_MIN);
}

TEST(Bytes, UpToNulAcceptsTextWithoutOne) {
  EXPECT_EQ(UpToNul("ab\0cd"sv), "ab");
  EXPECT_EQ(UpToNul("abcd"), "abcd");
}

TEST(ByteCursor, ReadsInOrder) {
  ByteCursor cursor("\x01\x02name\0\0rest"sv);
  EXPECT_EQ(cursor.Read<uint16_t>(), 0x0201);
  EXPECT_EQ(cursor.TakeCString(), "name");
  EXPECT_EQ(cursor.TakeCString(), "");
  EXPECT_EQ(cursor.rest(), "rest");
  EXPECT_TRUE(cursor.ok());
}

TEST(ByteCursor, StaysFailedAfterReadingPastTheEnd) {
  ByteCursor cursor("abc");
  EXPECT_EQ(cursor.Read<uint32_t>(), 0u);
  EXPECT_EQ(cursor.Read<uint8_t>(), 0);
  EXPECT_EQ(cursor.Take(0), "");
  EXPECT_FALSE(cursor.ok());
}

TEST(ByteCursor, RefusesAStringWithoutItsTerminator) {
  ByteCursor cursor("abc");
  EXPECT_EQ(cursor.TakeCString(), "");
  EXPECT_FALSE(cursor.ok());
}

TEST(ByteCursorProperty, IsOkExactlyWhileTheReadsFit) {
  Seeded random;
  for (int round = 0; round < 2000; ++round) {
    const std::string bytes = random.Text("abcdefgh", 40);
    ByteCursor cursor(bytes);
    for (size_t at = 0; cursor.ok();) {
      const size_t size = random.Below(20) == 0 ? SIZE_MAX - random.Below(9) : random.Below(9);
      const bool fits = size <= bytes.size() - at;
      ASSERT_EQ(cursor.Take(size), fits ? bytes.substr(at, size) : "");
      ASSERT_EQ(cursor.ok(), fits);
      at += size;
    }
  }
}

}  // namespace
}  // namespace tracerd
