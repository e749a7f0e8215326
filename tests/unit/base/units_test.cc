#include "lib/base/units.h"

#include <gmock/gmock.h>

#include <set>

#include "tests/unit/seeded.h"

namespace tracerd {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::HasSubstr;

TEST(ParseInteger, TakesAllOfTheTextOrNothing) {
  EXPECT_EQ(ParseInteger<int>("-12"), -12);
  EXPECT_EQ(ParseInteger<uint8_t>("ff", 16), 255);
  for (const char* bad : {"", "256", "-1", "1x", " 1"}) EXPECT_FALSE(ParseInteger<uint8_t>(bad));
}

TEST(ParseSize, ReadsSizesAsPeopleWriteThem) {
  for (const char* text : {"65536", "64K", "64k", "64KiB", " 64 KB ", "0.0625MiB"}) {
    EXPECT_EQ(ParseSize(text).value_or(0), 65536u) << text;
  }
}

TEST(ParseSize, NamesWhatItRefuses) {
  for (const char* bad : {"", "KiB", "-1", "1.2.3K", ".", "64X", "1K 5", "1e3", "99999999999G"}) {
    const absl::Status status = ParseSize(bad).status();
    EXPECT_EQ(ReasonOf(status), "BAD_SIZE") << bad;
    EXPECT_THAT(MessageOf(status), HasSubstr(std::string("'") + bad + "'"));
  }
}

TEST(ParseDuration, AddsItsPartsAndTakesABareNumberAsSeconds) {
  EXPECT_EQ(ParseDurationNs("100ms").value_or(0), 100'000'000u);
  EXPECT_EQ(ParseDurationNs("0.1").value_or(0), 100'000'000u);
  EXPECT_EQ(ParseDurationNs("1h30m").value_or(0), 5'400'000'000'000u);
  for (const char* bad : {"", "s", "-1s", "1h30", "5 parsecs", "nan", "9999999d"}) {
    EXPECT_EQ(ReasonOf(ParseDurationNs(bad).status()), "BAD_DURATION") << bad;
  }
}

TEST(ParseDurationProperty, IsExactToTheNanosecond) {
  Seeded random;
  for (int round = 0; round < 5000; ++round) {
    const uint64_t ns = random.Bits() >> (8 + random.Below(56));
    const std::string fraction = std::to_string(1'000'000'000 + ns % 1'000'000'000).substr(1);
    ASSERT_EQ(ParseDurationNs(std::to_string(ns) + "ns").value(), ns);
    ASSERT_EQ(ParseDurationNs(std::to_string(ns / 1'000'000'000) + "." + fraction).value(), ns);
  }
}

TEST(ParseCpuList, ReadsTheKernelsFormAndRefusesOthers) {
  EXPECT_THAT(ParseCpuList("4, 0,2-4\n").value(), ElementsAre(0, 2, 3, 4));
  for (const char* bad : {"", ",", "3-1", "1-", "-1", "a", "0-4294967295"}) {
    EXPECT_EQ(ReasonOf(ParseCpuList(bad).status()), "BAD_CPU_LIST") << bad;
  }
}

TEST(ParseCpuListProperty, IsTheUnionOfItsRanges) {
  Seeded random;
  for (int round = 0; round < 2000; ++round) {
    std::set<uint32_t> expected;
    std::string text;
    for (size_t ranges = 1 + random.Below(4); ranges > 0; --ranges) {
      const uint32_t first = random.Below(40), last = first + random.Below(5);
      for (uint32_t cpu = first; cpu <= last; ++cpu) expected.insert(cpu);
      text += std::to_string(first) + "-" + std::to_string(last) + (ranges > 1 ? "," : "");
    }
    ASSERT_THAT(ParseCpuList(text).value(), ElementsAreArray(expected)) << text;
  }
}

TEST(FormatSize, UsesTheLargestUnitThatFits) {
  EXPECT_EQ(FormatSize(1023), "1023 B");
  EXPECT_EQ(FormatSize(65536), "64 KiB");
  EXPECT_EQ(FormatSize(3 << 19), "1.5 MiB");
}

TEST(FormatSizeProperty, ReadsBackToFourDigits) {
  Seeded random;
  for (int round = 0; round < 5000; ++round) {
    const uint64_t bytes = random.Bits() >> (24 + random.Below(40));
    ASSERT_NEAR(ParseSize(FormatSize(bytes)).value(), bytes, bytes * 0.001) << FormatSize(bytes);
  }
}

}  // namespace
}  // namespace tracerd
